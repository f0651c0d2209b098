#pragma once

#include <wakedb/json_string.h>
#include <wakedb/row.h>
#include <wakedb/schema.h>
#include <wakedb/typed.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb {

// Rows print every scalar, defaults included, and leave out what is absent. Enums print by name,
// bytes as base64, and numbers exactly. Output is one line. On input `null` means absent, and an
// unknown or repeated member or a value out of range throws ErrorCode::invalid_argument, naming it.
// Any thread may call these.

/// Appends the row as an object.
void append_json(std::string& out, const Row& row, Hide hide = Hide::secrets);
std::string to_json(const Row& row, Hide hide = Hide::secrets);
template <typename View>
std::string to_json(const Stored<View>& view, Hide hide = Hide::secrets) {
  return to_json(row_of(view), hide);
}

/// The row's primary key as an array. Unlike key_text(), it can be read back.
std::string key_to_json(const Row& row);

/// A row from an object, which must give every field of the primary key.
RowBuffer row_from_json(const TableDef& table, std::string_view object);

/// A row that holds only a primary key, from an array of its parts. It may lack required fields, so
/// use it only as a key.
RowBuffer key_from_json(const TableDef& table, std::string_view array);
template <TypedTable Table>
typename Table::Record key_from_json(const Table&, std::string_view array) {
  const RowBuffer key = key_from_json(Table::table_definition(), array);
  return Table::View::of(key.row().bytes).to_value();
}

/// A copy of `row` with each member of `object` set, or cleared by `null`. It may not change the
/// primary key.
RowBuffer patch_from_json(const Row& row, std::string_view object);

namespace detail {

/// How a field that is a `time` is printed.
enum class Times { as_numbers, as_text };
std::string to_json_with(const Row& row, Hide hide, Times times);

/// Whether the row's JSON, with nothing hidden, has this field of its table.
bool has_value(const Row& row, const FieldDef& field);
/// Appends such a field's value. `hide` applies only to what lies inside it.
void append_field_json(std::string& out, const Row& row, const FieldDef& field, Hide hide,
                       Times times = Times::as_numbers);

/// Marks an object within a patch as a patch itself, of a table or struct that the row has.
struct NestedPatch {
  const FieldDef* field = nullptr;
  /// In a vector, the object's place in the patch and that of the element which it patches.
  std::size_t element = 0;
  std::size_t stored_element = 0;
  std::vector<NestedPatch> inner = {};
};

/// As patch_from_json(), but the marked objects too keep exactly the fields that they do not name.
/// Each list of marks is in order of field id, and then of element.
RowBuffer patch_nested_from_json(const Row& row, std::string_view object,
                                 std::span<const NestedPatch> nested);

}  // namespace detail

}  // namespace wakedb
