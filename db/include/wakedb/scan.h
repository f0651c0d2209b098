#pragma once

#include <wakedb/detail/key_codec.h>
#include <wakedb/row.h>
#include <wakedb/typed.h>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace wakedb {

namespace detail {
class Source;
class RowCursor;

/// What a Scan asks for, with its values encoded.
struct ScanPlan {
  KeyShape shape;
  std::size_t fixed_parts = 0;
  std::string fixed;
  std::optional<std::string> from;
  std::optional<std::string> to;
  std::optional<std::string> prefix;
  bool reverse = false;
  std::optional<std::string> bookmark;
  std::size_t limit = SIZE_MAX;
  /// The program's version of the table, if each row must pass refuse_unknown_copy().
  const TableDef* older_table = nullptr;
};
}  // namespace detail

/// Rows in the order of a primary key or an index, for a range-based for loop. Rows with equal
/// index values come in primary key order, and a row comes once however many of its elements match.
///
/// A loop sees the rows as they were when it began, so a transaction may write while it scans.
/// The rows live as long as the snapshot or transaction, whose thread rules apply here too.
class Scan {
 public:
  Scan(Scan&&) noexcept;
  Scan& operator=(Scan&&) noexcept;
  ~Scan();

  // Each of these copies its value and returns the narrowed scan. A value that does not fit its
  // field throws ErrorCode::invalid_argument.

  /// Fixes the next field of the key. It must come before the bounds.
  [[nodiscard]] Scan eq(const Value& value) &&;
  /// Bounds on the first field that is not fixed. `from` is inclusive and `to` exclusive, whatever
  /// the direction. A row in which that field is absent is within no bound.
  [[nodiscard]] Scan from(const Value& value) &&;
  [[nodiscard]] Scan to(const Value& value) &&;
  [[nodiscard]] Scan prefix(std::string_view start) &&;
  [[nodiscard]] Scan reverse() &&;
  [[nodiscard]] Scan limit(std::size_t rows) &&;
  /// Leaves out the rows up to and including the one that gave this bookmark(), at no cost.
  [[nodiscard]] Scan after(std::string_view bookmark) &&;

  /// Where the row that a loop has reached stands in the order, so that a later scan with the same
  /// bounds can give the next page. It is bytes, which hold the row's key and indexed values.
  std::string bookmark() const;

  class iterator {
   public:
    using value_type = Row;
    using difference_type = std::ptrdiff_t;

    iterator() = default;
    explicit iterator(Scan* scan) : scan_(scan) {}
    const Row& operator*() const { return scan_->row_; }
    const Row* operator->() const { return &scan_->row_; }
    iterator& operator++() {
      scan_->advance();
      return *this;
    }
    void operator++(int) { scan_->advance(); }
    bool operator==(std::default_sentinel_t) const { return scan_->done_; }

   private:
    Scan* scan_ = nullptr;
  };

  /// Starts from the first row, ending any earlier loop over this object.
  iterator begin();
  std::default_sentinel_t end() const { return {}; }

  /// How many rows there are. It reads them all.
  std::size_t count();

 private:
  friend class Reader;
  Scan(std::shared_ptr<detail::Source> source, detail::KeyShape shape, const TableDef* older_table);
  void advance();

  std::shared_ptr<detail::Source> source_;
  detail::ScanPlan plan_;
  std::unique_ptr<detail::RowCursor> cursor_;
  std::size_t remaining_ = 0;
  Row row_;
  bool done_ = true;
};

/// A Scan of a generated table or index whose first `Fixed` fields are given. It yields views.
template <typename Source, std::size_t Fixed>
class TypedScan {
  using View = Stored<typename Source::View>;
  template <typename Bound>
  static constexpr bool fits = detail::fits_key<typename Source::Key, Fixed, Bound>;

 public:
  explicit TypedScan(Scan scan) : scan_(std::move(scan)) {}

  template <typename Bound>
    requires fits<Bound>
  [[nodiscard]] TypedScan from(const Bound& value) && {
    return TypedScan(std::move(scan_).from(detail::key_value(value)));
  }
  template <typename Bound>
    requires fits<Bound>
  [[nodiscard]] TypedScan to(const Bound& value) && {
    return TypedScan(std::move(scan_).to(detail::key_value(value)));
  }
  [[nodiscard]] TypedScan prefix(std::string_view start) &&
    requires fits<std::string_view>
  {
    return TypedScan(std::move(scan_).prefix(start));
  }
  [[nodiscard]] TypedScan reverse() && { return TypedScan(std::move(scan_).reverse()); }
  [[nodiscard]] TypedScan limit(std::size_t rows) && {
    return TypedScan(std::move(scan_).limit(rows));
  }

  class iterator {
   public:
    using value_type = View;
    using difference_type = std::ptrdiff_t;

    iterator() = default;
    explicit iterator(Scan::iterator rows) : rows_(rows) {}
    View operator*() const { return View(*rows_); }
    iterator& operator++() {
      ++rows_;
      return *this;
    }
    void operator++(int) { ++rows_; }
    bool operator==(std::default_sentinel_t end) const { return rows_ == end; }

   private:
    Scan::iterator rows_;
  };

  iterator begin() { return iterator(scan_.begin()); }
  std::default_sentinel_t end() const { return {}; }
  std::size_t count() { return scan_.count(); }

  /// The first row, if there is any: the way to look up a unique value.
  std::optional<View> first() {
    const iterator rows = begin();
    if (rows == end()) return std::nullopt;
    return *rows;
  }

 private:
  Scan scan_;
};

}  // namespace wakedb
