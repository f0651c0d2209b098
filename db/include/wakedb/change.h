#pragma once

#include <wakedb/row.h>
#include <wakedb/schema.h>
#include <wakedb/typed.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace wakedb {

namespace detail {
class Catalog;
}

/// One row's net change in a transaction. It is cheap to copy, and its rows live as long as any
/// copy of it or of the Transaction. They hold their secrets; to_json() leaves those out unless
/// asked.
class Change {
 public:
  enum class Op { insert, update, erase };

  /// `catalog` also keeps the rows' bytes alive.
  Change(std::shared_ptr<const detail::Catalog> catalog, std::optional<Row> before,
         std::optional<Row> after, bool past_erased = false)
      : catalog_(std::move(catalog)), before_(before), after_(after), past_erased_(past_erased) {}

  Op op() const { return !before_ ? Op::insert : after_ ? Op::update : Op::erase; }
  const std::optional<Row>& before() const { return before_; }
  const std::optional<Row>& after() const { return after_; }
  /// The row after the change, or before it if it was deleted.
  const Row& row() const { return after_ ? *after_ : *before_; }
  const TableDef& table() const { return *row().table; }
  /// forget() has erased all that the row was before this change, which now reads as its insert.
  bool past_erased() const { return past_erased_; }

  /// Whether it is a change to `table`, which may come from another version of the schema.
  /// Throws ErrorCode::schema_mismatch if that schema would misread this database.
  bool is_in(const TableDef& table) const;
  template <TypedTable Table>
  bool is_in(const Table&) const {
    return is_in(Table::table_definition());
  }

  /// An image as a view. Empty if there is no such image, or the change is to another table.
  template <TypedTable Table>
  std::optional<Stored<typename Table::View>> before(const Table&) const {
    return view<Table>(before_);
  }
  template <TypedTable Table>
  std::optional<Stored<typename Table::View>> after(const Table&) const {
    return view<Table>(after_);
  }

  template <TypedTable Table>
  std::optional<Stored<typename Table::View>> row(const Table&) const {
    return view<Table>(row());
  }

 private:
  friend class Transaction;
  Change() = default;

  template <typename Table>
  std::optional<Stored<typename Table::View>> view(const std::optional<Row>& image) const {
    if (!image || !can_view(*image, Table::table_definition())) return std::nullopt;
    return Stored<typename Table::View>(*image);
  }

  bool can_view(const Row& image, const TableDef& table) const;

  std::shared_ptr<const detail::Catalog> catalog_;
  std::optional<Row> before_;
  std::optional<Row> after_;
  bool past_erased_ = false;
};

/// "insert", "update" or "delete".
std::string_view to_string(Change::Op op);

/// Appends `{"table","op","key","before","after"}` on one line, with "fields" for an update, and
/// `"erased":true` if the row's past was.
void append_json(std::string& out, const Change& change, Hide hide = Hide::secrets);
std::string to_json(const Change& change, Hide hide = Hide::secrets);

}  // namespace wakedb
