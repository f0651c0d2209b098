#include "sql/columns.h"

#include <fmt/format.h>
#include <wakedb/json.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "sql/attach.h"
#include "sql/collations.h"

namespace wakedb::sql {
namespace {

using Form = Column::Form;

Form form_of(const FieldDef& field) {
  if (field.vector || field.json || field.kind >= Kind::structure) return Form::json;
  if (field.enumeration != nullptr) return Form::name;
  if (field.kind == Kind::string) return Form::text;
  if (field.kind == Kind::bytes) return Form::blob;
  if (field.kind == Kind::float32 || field.kind == Kind::float64) return Form::real;
  return field.kind == Kind::uint64 ? Form::unsigned_integer : Form::integer;
}

std::string_view type_of(Form form) {
  if (form == Form::integer) return "INTEGER";
  if (form == Form::real) return "REAL";
  if (form == Form::blob) return "BLOB";
  // With the affinity of a number, SQLite would round the text to compare it.
  if (form == Form::unsigned_integer) return unsigned_column_type;
  return form == Form::json ? json_column_type : "TEXT";
}

/// The double that is written as the float is, so that 0.1 in a query finds it.
double widened(float number) {
  std::array<char, 32> text{};
  double wide = number;
  std::from_chars(text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr,
                  wide);
  return wide;
}

}  // namespace

std::string SqlNames::claim(const std::string& wanted) {
  std::string name = wanted;
  for (int count = 1;; ++count) {
    std::string folded = name;
    std::ranges::transform(name, folded.begin(), [](char letter) {
      return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter | 0x20) : letter;
    });
    if (taken_.insert(folded).second) return name;
    name = fmt::format("{}:{}", wanted, count);
  }
}

Column::Column(const FieldDef& field, std::string name, Hide hide)
    : path_{std::move(name), {&field}},
      form_(form_of(field)),
      hide_(hide),
      is_hidden_(field.secret && hide != Hide::nothing) {}

const char* Column::collation() const {
  if (form_ == Form::unsigned_integer) return digits_collation;
  return form_ == Form::integer || form_ == Form::blob ? nullptr : "BINARY";
}

std::string Column::declaration() const {
  return fmt::format(R"("{}" {}{} COLLATE {})", name(), type_of(form_), is_hidden_ ? " HIDDEN" : "",
                     collation() != nullptr ? collation() : "BINARY");
}

void Column::give(const Row& row, sqlite3_context* result, std::string& scratch) const {
  if (is_hidden_) return;
  if ((form_ == Form::json || field().deprecated) && !detail::has_value(row, field())) return;
  scratch.clear();
  if (form_ == Form::json) {
    detail::append_field_json(scratch, row, field(), hide_);
    return give_text(result, scratch);
  }

  const Value value = read_field(row, path_);
  const Value::Variant& variant = value.variant();
  if (value.absent()) return;
  if (const auto* text = std::get_if<std::string_view>(&variant)) {
    if (form_ == Form::text) return give_text(result, *text);
    return sqlite3_result_blob64(result, text->empty() ? "" : text->data(), text->size(),
                                 SQLITE_TRANSIENT);
  }
  const auto* natural = std::get_if<std::uint64_t>(&variant);
  if (form_ == Form::name || (natural != nullptr && *natural > INT64_MAX)) {
    append_text(scratch, field(), value);
    return give_text(result, scratch);
  }
  if (natural != nullptr) return sqlite3_result_int64(result, static_cast<sqlite3_int64>(*natural));
  if (const auto* whole = std::get_if<std::int64_t>(&variant)) {
    return sqlite3_result_int64(result, *whole);
  }
  if (const auto* real = std::get_if<double>(&variant)) return give_real(*real, result);
  sqlite3_result_int(result, std::get<bool>(variant) ? 1 : 0);
}

void Column::give_real(double number, sqlite3_context* result) const {
  // SQLite would turn it into NULL, which means absent.
  if (std::isnan(number)) return give_text(result, "NaN");
  sqlite3_result_double(
      result, field().kind == Kind::float32 ? widened(static_cast<float>(number)) : number);
}

}  // namespace wakedb::sql
