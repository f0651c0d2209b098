#pragma once

#include <wakedb/change.h>
#include <wakedb/clock.h>
#include <wakedb/position.h>
#include <wakedb/schema.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wakedb {

namespace detail {
class LogTail;
struct RecordOwner;
}  // namespace detail

/// A point in a history. A time stands for the last revision at or before it.
class RevisionOrTime {
 public:
  RevisionOrTime(Revision revision) : revision_(revision) {}
  template <typename Unit>
  RevisionOrTime(std::chrono::sys_time<Unit> time)
      : time_(std::chrono::floor<Time::duration>(time)) {}

  /// Exactly one of these is there.
  std::optional<Revision> revision() const { return revision_; }
  std::optional<Time> time() const { return time_; }

 private:
  std::optional<Revision> revision_;
  std::optional<Time> time_;
};

/// A committed transaction, read from the log. It is immutable and cheap to copy, and any
/// thread may use it. What it returns lives as long as any copy, even past a trim or a close.
class Transaction {
 public:
  class Changes;

  Transaction(std::shared_ptr<const detail::RecordOwner> owner, std::string_view record,
              std::uint64_t chain)
      : owner_(std::move(owner)), record_(record), chain_(chain) {}

  Revision revision() const;
  Position position() const { return {revision(), chain_}; }
  /// What the writer's clock showed. It is earlier than the transaction before only if that clock
  /// was set back by more than a minute.
  Time time() const;
  std::string_view type() const;
  std::string_view actor() const;
  std::string_view reason() const;
  /// The caller's index: its own, or else the last one given before it.
  std::optional<std::uint64_t> index() const;

  /// The revisions that it undid, in whole or in part, if it is a revert().
  std::vector<Revision> reverts() const;

  /// The schema in force at this revision, with the fields that are secret now marked so.
  const Schema& schema() const;
  /// It brought in a new schema, and changed no rows.
  bool is_migration() const;

  /// It is a forget(), and has no changes.
  bool is_erasure() const;
  /// How many rows' pasts that erased. It is 0 if only reconcilers' old failures were left.
  std::size_t forgotten_rows() const;

  /// Those that have neither expired nor been erased.
  Changes changes() const;
  /// The table of each change that forget() has erased, with its key. They live as long as
  /// schema().
  std::vector<const TableDef*> erased_changes() const;
  /// Whether it has lost changes to tables with a short history.
  bool has_expired_changes() const;
  /// If this is not 0, it is only a stand-in for that many transactions up to revision(), which
  /// changed nothing but such tables and have expired. It has the time and position of the last.
  std::uint64_t expired_transactions() const;

  /// The record as it is stored, secrets included. It is the same in every copy of this history,
  /// until something in it expires or is erased.
  std::string_view record() const&;
  void record() const&& = delete;

 private:
  Transaction() = default;
  std::size_t change_count() const;
  Change change(std::size_t ordinal) const;
  /// Turns one change of this transaction into another.
  void read_change(std::size_t ordinal, Change& change) const;

  std::shared_ptr<const detail::RecordOwner> owner_;
  std::string_view record_;
  std::uint64_t chain_ = 0;
};

/// A transaction's changes, in the order in which their rows were first written. It and its
/// iterators keep the transaction alive.
class Transaction::Changes {
 public:
  class iterator {
   public:
    using value_type = Change;
    using difference_type = std::ptrdiff_t;

    iterator() = default;
    /// Like the row of a scan, it is replaced when the iterator moves on. A copy of it stays.
    const Change& operator*() const& { return change_; }
    Change operator*() && { return change_; }
    const Change* operator->() const { return &change_; }
    iterator& operator++() {
      if (++ordinal_ < size_) owner_.read_change(ordinal_, change_);
      return *this;
    }
    iterator operator++(int) {
      iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const iterator& other) const { return ordinal_ == other.ordinal_; }

   private:
    friend class Changes;
    explicit iterator(std::size_t end) : ordinal_(end) {}
    explicit iterator(const Transaction& owner);

    /// It owns nothing. `change_` keeps it alive.
    Transaction owner_;
    std::size_t ordinal_ = 0;
    std::size_t size_ = 0;
    /// One serves the whole loop, since counting a reference for each would slow it by a fifth.
    Change change_;
  };

  explicit Changes(Transaction owner) : owner_(std::move(owner)) {}
  std::size_t size() const { return owner_.change_count(); }
  bool empty() const { return size() == 0; }
  Change operator[](std::size_t ordinal) const { return owner_.change(ordinal); }
  iterator begin() const { return iterator(owner_); }
  iterator end() const { return iterator(size()); }

 private:
  Transaction owner_;
};

inline Transaction::Changes Transaction::changes() const { return Changes(*this); }

/// Reads transactions in order, and only those that no crash can take back. It pins no table pages
/// and never slows a writer. One thread at a time may use it. It keeps its Database open.
class LogReader {
 public:
  explicit LogReader(std::unique_ptr<detail::LogTail> tail);
  LogReader(LogReader&&) noexcept;
  LogReader& operator=(LogReader&&) noexcept;
  ~LogReader();

  /// The next transaction, sleeping until any process commits one. Empty if `wait` ends first; a
  /// stop request ends it even when there is more to read. Throws ErrorCode::trimmed if a trim has
  /// passed this reader, and ErrorCode::damaged at a bad record.
  std::optional<Transaction> next(const Wait& wait = {});

  /// The last transaction read, or where reading began.
  Position position() const;

  /// A descriptor for poll() and event loops, owned by the reader. It is readable from the start,
  /// and whenever there may be more; call next(Wait::none()) until that is empty, which clears it.
  int descriptor();

 private:
  std::unique_ptr<detail::LogTail> tail_;
};

}  // namespace wakedb
