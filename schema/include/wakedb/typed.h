#pragma once

#include <wakedb/detail/key_arguments.h>
#include <wakedb/owned_text.h>
#include <wakedb/row.h>
#include <wakedb/schema.h>

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

/// The types of the constants in a header made by wakedb_add_schema().
namespace wakedb {

/// Names a transaction's message type: a generated constant, or text, which it copies.
struct MessageType {
  constexpr MessageType() = default;
  constexpr MessageType(std::string_view text) : name(text) {}
  constexpr MessageType(const char* text) : name(text) {}
  MessageType(const std::string& text) : name(text) {}
  constexpr MessageType(OwnedText text) : name(std::move(text)) {}

  OwnedText name;
};

namespace generated {
/// The last member of the aggregate of any table, stored or nested, that has `secret` or
/// `event_omit` fields. It says that the value was copied from a row with Row::redacted, and makes
/// no difference to a comparison.
struct Redacted {
  bool value = false;

  bool operator==(const Redacted&) const { return true; }
};
}  // namespace generated

/// A generated table constant. Its type provides:
///   View, constructed from a Row's bytes by `View::of(bytes)`;
///   Record, the aggregate for writing;
///   Key, a std::tuple of its key's types (text is string_view, bytes a span of uint8_t).
/// Only generated types may satisfy this or TypedIndex, as their static members may change. The
/// result of encode_record() is valid until the thread's next call. Its second argument, if given,
/// is set to whether any part of the record came from an event's image.
template <typename T>
concept TypedTable = requires(const typename T::Record& record) {
  typename T::View;
  typename T::Key;
  { T::table_definition() } -> std::same_as<const TableDef&>;
  { T::encode_record(record) } -> std::same_as<std::string_view>;
};

/// A generated index constant, a member of its table's. Its type provides View and Key as above.
template <typename T>
concept TypedIndex = requires {
  typename T::View;
  typename T::Key;
  { T::index_definition() } -> std::same_as<const IndexDef&>;
};

/// A row's generated view, together with its revisions.
template <typename View>
class Stored : public View {
 public:
  explicit Stored(const Row& row) : View(View::of(row.bytes, row.redacted)), row_(row) {}

  Revision created_revision() const { return row_.created; }
  Revision modified_revision() const { return row_.modified; }

 private:
  template <typename Any>
  friend Row row_of(const Stored<Any>& view);

  Row row_;
};

/// The row beneath a view, with every field that is stored, even those that the view does not know.
template <typename View>
Row row_of(const Stored<View>& view) {
  return view.row_;
}

namespace detail {
/// The result is valid until the thread encodes another.
template <TypedTable Table>
Row encoded_row(const typename Table::Record& record) {
  Row row{&Table::table_definition()};
  row.bytes = Table::encode_record(record, &row.redacted);
  return row;
}
}  // namespace detail

}  // namespace wakedb
