#pragma once

#include <wakedb/clock.h>
#include <wakedb/log.h>
#include <wakedb/row.h>
#include <wakedb/schema.h>
#include <wakedb/typed.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace wakedb {

namespace detail {
class BatchBuilder;
struct BatchData;
}  // namespace detail

/// One row's change, or one row of a snapshot, as a subscriber sees it. Its images hold no `secret`
/// or `event_omit` field. A copy of it keeps its whole Batch alive, and all that it returns lives
/// as long as that. Any thread may read it.
class Event {
 public:
  enum class Op { insert, update, erase, snapshot };

  Op op() const { return op_; }
  std::string_view topic() const { return table().topic; }
  /// The `event` of the transaction's message type, or "Snapshot". Where the schema declares no
  /// message types, the transaction's own type, or else "Inserted", "Updated" or "Deleted".
  std::string_view type() const { return type_; }
  /// The `event_key` field as text, or else the primary key as key_text() gives it.
  std::string_view key() const { return key_; }
  /// The same as key(), except after an update that changed the `event_key` field.
  std::string_view previous_key() const { return previous_key_; }
  /// Empty if the table has no `event_namespace`.
  std::string_view event_namespace() const { return namespace_; }
  /// The table's `filter_keys` as text: empty for an absent field, and each element of a vector.
  std::span<const std::string_view> filter_keys() const { return filter_keys_; }
  Revision revision() const { return revision_; }
  /// The caller's index where there is one, else the revision.
  std::uint64_t index() const { return index_; }

  /// An insert and a snapshot event have no before image, and a delete has no after image.
  const std::optional<Row>& before() const { return before_; }
  const std::optional<Row>& after() const { return after_; }
  /// The after image, or the before image of a delete. The key, namespace and filter keys are its.
  const Row& row() const { return after_ ? *after_ : *before_; }
  const TableDef& table() const { return *row().table; }
  /// forget() has erased all that the row was before this change, which now reads as its insert.
  bool past_erased() const { return past_erased_; }

  /// An image as a view. Empty if there is no such image, or the event is from another table.
  /// Throws ErrorCode::schema_mismatch if the table's schema would misread this database.
  template <TypedTable Table>
  std::optional<Stored<typename Table::View>> before(const Table&) const {
    return before_ ? view<Table>(*before_) : std::nullopt;
  }
  template <TypedTable Table>
  std::optional<Stored<typename Table::View>> after(const Table&) const {
    return after_ ? view<Table>(*after_) : std::nullopt;
  }
  template <TypedTable Table>
  std::optional<Stored<typename Table::View>> row(const Table&) const {
    return view<Table>(row());
  }

 private:
  friend class detail::BatchBuilder;
  Event() = default;

  template <typename Table>
  std::optional<Stored<typename Table::View>> view(const Row& image) const {
    if (!can_view(image, Table::table_definition())) return std::nullopt;
    return Stored<typename Table::View>(image);
  }
  bool can_view(const Row& image, const TableDef& generated) const;

  /// The batch holds its own events, so they only point to it. A copy shares in owning it.
  struct BatchLink {
    BatchLink() = default;
    BatchLink(const BatchLink& other);
    BatchLink& operator=(const BatchLink& other) { return *this = BatchLink(other); }
    BatchLink(BatchLink&&) noexcept = default;
    BatchLink& operator=(BatchLink&&) noexcept = default;
    ~BatchLink() = default;

    const detail::BatchData* data = nullptr;
    std::shared_ptr<const detail::BatchData> owner;
  };

  BatchLink batch_;
  Op op_ = Op::insert;
  bool past_erased_ = false;
  Revision revision_ = 0;
  std::uint64_t index_ = 0;
  std::string_view type_;
  std::string_view key_;
  std::string_view previous_key_;
  std::string_view namespace_;
  std::span<const std::string_view> filter_keys_;
  std::optional<Row> before_;
  std::optional<Row> after_;
};

/// "insert", "update", "delete" or "snapshot".
std::string_view to_string(Event::Op op);

/// The events of one transaction that match a subscription, or some rows of its snapshot. It is
/// immutable and cheap to copy, and any thread may use it. Its events live as long as any copy,
/// past later batches, folds, trims and a close; so reading from a temporary does not compile.
class Batch {
 public:
  /// In the order in which their rows were first written. A snapshot's come in order of table name
  /// and then primary key.
  std::span<const Event> events() const&;
  const Event* begin() const& { return events().data(); }
  const Event* end() const& { return begin() + size(); }
  const Event& operator[](std::size_t ordinal) const& { return events()[ordinal]; }
  std::size_t size() const { return events().size(); }
  /// A batch is empty only if it has erased_topics(), or is that of a snapshot with no rows.
  bool empty() const { return size() == 0; }

  /// The wanted topics in which forget() has erased a change of this transaction, each once and in
  /// order of name. Such a change makes no event. Its key and namespace went with it, so it is
  /// reported whichever of those the subscription asks for.
  std::span<const std::string_view> erased_topics() const&;

  /// Its events are rows that existed at revision(), and not changes.
  bool is_snapshot() const;
  /// It is the snapshot's last batch. Every snapshot has one, even with no rows.
  bool ends_snapshot() const;

  /// Where to resume once this batch is handled. A snapshot cannot be resumed, so the position of
  /// any of its batches but the last is refused with ErrorCode::other_history.
  Position position() const;
  Revision revision() const { return position().revision; }
  /// The caller's index where there is one, else the revision.
  std::uint64_t index() const;
  /// When that revision was committed.
  Time time() const;
  /// These are empty in a snapshot.
  std::string_view actor() const&;
  std::string_view reason() const&;

  void events() const&& = delete;  // Keep the batch in a variable.
  void begin() const&& = delete;   // Keep the batch in a variable.
  void end() const&& = delete;
  void operator[](std::size_t) const&& = delete;
  void erased_topics() const&& = delete;
  void actor() const&& = delete;
  void reason() const&& = delete;

 private:
  friend class detail::BatchBuilder;
  explicit Batch(std::shared_ptr<const detail::BatchData> data) : data_(std::move(data)) {}

  std::shared_ptr<const detail::BatchData> data_;
};

/// Appends the batch as a frame, on one line: `{"Index":2,"Revision":2,"Events":[...]}`. If it
/// has erased_topics(), they come before the events, as `"Erased":["Task"]`.
void append_json(std::string& out, const Batch& batch);
std::string to_json(const Batch& batch);

/// Appends one member of a frame's "Events". Its "Payload" holds row(), and its "FilterKeys" is
/// null if the table has none. It has `"Erased":true` if it is past_erased().
void append_json(std::string& out, const Event& event);
std::string to_json(const Event& event);

namespace detail {
/// Appends a frame up to its first event, for a caller that sends those in pieces and then "]}".
void append_frame_opening(std::string& out, const Batch& batch);
}  // namespace detail

}  // namespace wakedb
