#pragma once

#include <wakedb/error.h>
#include <wakedb/schema.h>

#include <concepts>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace wakedb {

/// One part of a key, or the value of one field. It views text and bytes, except that it takes over
/// a temporary string. An enum is its number; where a key is expected, its name will do too.
class Value {
 public:
  using Variant =
      std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string_view>;

  /// Absent.
  Value() = default;
  Value(std::same_as<bool> auto value) : variant_(value) {}
  Value(std::signed_integral auto value) : variant_(std::int64_t{value}) {}
  template <std::unsigned_integral T>
    requires(!std::same_as<T, bool>)
  Value(T value) : variant_(std::uint64_t{value}) {}
  Value(std::floating_point auto value) : variant_(static_cast<double>(value)) {}
  template <typename T>
    requires std::is_enum_v<T>
  Value(T value) : Value(static_cast<std::underlying_type_t<T>>(value)) {}
  Value(std::string_view text) : variant_(text) {}
  Value(const char* text) : variant_(std::string_view(text)) {}
  Value(const std::string& text) : variant_(std::string_view(text)) {}
  Value(std::string&& text)
      : owned_(std::make_shared<const std::string>(std::move(text))),
        variant_(std::string_view(*owned_)) {}
  Value(std::span<const std::uint8_t> bytes)
      : variant_(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size())) {}

  bool absent() const { return variant_.index() == 0; }
  const Variant& variant() const { return variant_; }

 private:
  std::shared_ptr<const std::string> owned_;
  Variant variant_;
};

/// A row read in place: a FlatBuffer whose root is its table's object, aligned to 8 bytes. It is
/// valid as long as the snapshot, transaction, batch or RowBuffer that it came from.
struct Row {
  const TableDef* table = nullptr;
  std::string_view bytes = {};
  Revision created = 0;   ///< The revision that inserted it. 0 if it was not read from a database.
  Revision modified = 0;  ///< The revision that last changed it.
  /// All or part of it comes from an event's image, which has no `secret` or `event_omit` fields.
  /// A transaction refuses to put it where that would erase such a field.
  bool redacted = false;
};

/// Owns the bytes of one row. Moving it leaves its Row valid. The schema must outlive it.
class RowBuffer {
 public:
  /// Copies `bytes`, which need not be aligned.
  RowBuffer(const TableDef& table, std::string_view bytes);

  Row row() const& { return {table_, {reinterpret_cast<const char*>(words_.data()), size_}}; }
  Row row() const&& = delete;

 private:
  const TableDef* table_;
  std::vector<std::uint64_t> words_;
  std::size_t size_;
};

/// Checks any bytes at all: bounds, alignment, depth, size, UTF-8, `json` fields, required fields
/// and that the primary key is there. Throws ErrorCode::invalid_argument or limit_exceeded, naming
/// the field. Every other function that takes a Row expects one that passes.
void verify_row(const Row& row);

/// Compares two rows of one table by value, whatever their layout. Here and below, rows from two
/// versions of a schema are both read by the later. If neither schema can follow the other, that is
/// ErrorCode::schema_mismatch.
bool equal(const Row& left, const Row& right);

/// The top-level fields in which two rows of one table differ.
std::vector<const FieldDef*> changed_fields(const Row& before, const Row& after);

/// Which fields to leave out of a row.
enum class Hide {
  nothing,
  secrets,
  for_events,  ///< `secret` and `event_omit` fields.
};

/// Whether the row holds a field that `hide` leaves out. If not, it can be shown as it is.
bool needs_redaction(const Row& row, Hide hide);

/// A copy that holds no trace of the hidden fields.
RowBuffer redact(const Row& row, Hide hide);

/// The value of a scalar, string or bytes field. One that has a default reads as that, unless a
/// table or struct on the way to it is absent. Text that was converted from a number lives in the
/// Value.
Value read_field(const Row& row, const FieldPath& path);

/// Appends the same, even if it is absent, or each element if the path leads through a vector.
void read_elements(const Row& row, const FieldPath& path, std::vector<Value>& values);

/// A value as plain text: a string as it is, an enum by name, bytes as base64, nothing if absent.
void append_text(std::string& out, const FieldDef& field, const Value& value);

/// The inverse, for keys typed on a command line. The result may view `text` or `storage`.
/// Throws ErrorCode::invalid_argument, naming the field.
Value parse_text(const FieldDef& field, std::string_view text, std::string& storage);

/// The parts of the row's primary key as text, joined by '/'. In every part but the last, '/' is
/// written as "%2F" and '%' as "%25", so that no two keys have the same text.
std::string key_text(const Row& row);

namespace detail {

/// Appends the same for any fields of the row.
void append_key_text(std::string& out, const Row& row, std::span<const FieldPath> parts);

/// A row that holds only a primary key, whose parts must fit their fields.
RowBuffer row_with_key(const TableDef& table, std::span<const Value> key);

/// verify_row() for a row that keep_unknown_fields() is about to complete. It may lack a required
/// union, since the stored row may hold a member that its schema does not know.
void verify_older_row(const Row& row);

/// Throws ErrorCode::schema_mismatch if `row` has moved a value from a field of `known`, an older
/// version of its table, to one that is `copied_from` it.
void refuse_unknown_copy(const Row& row, const TableDef& known);

/// For a row written by a program with an older schema: a row of `stored`'s table with all that
/// `written` says, plus what `stored` holds in the fields that `written`'s table does not know.
/// That holds too in nested tables that both rows have. In a vector of tables, an element keeps the
/// unknown fields of the first stored element, not yet used, that equals it in the known ones. A
/// union that `written` leaves empty keeps a member that it does not know.
RowBuffer keep_unknown_fields(const Row& written, const Row& stored);

/// Whether `written` lacks a `secret` or `event_omit` field that `stored`, a row of the same table,
/// has. The elements of a vector have no identity, so one that has such a field counts as lost
/// unless `written` holds it unchanged.
bool erases_hidden_fields(const Row& written, const Row& stored);

}  // namespace detail

}  // namespace wakedb
