#include <fmt/format.h>
#include <wakedb/row.h>

#include "base64.h"
#include "scalar.h"

namespace wakedb {
namespace {

using namespace detail;

[[noreturn]] void refuse_value(const FieldDef& field, std::string_view problem) {
  throw Error(ErrorCode::invalid_argument, fmt::format("field \"{}\": {}", field.name, problem));
}

}  // namespace

void append_text(std::string& out, const FieldDef& field, const Value& value) {
  if (value.absent()) return;
  const auto* text = std::get_if<std::string_view>(&value.variant());
  if (text != nullptr && field.kind == Kind::bytes) {
    append_base64(out, *text);
  } else if (text != nullptr) {
    out += *text;
  } else if (const auto bits = is_scalar(field.kind) ? scalar_bits(field, value) : std::nullopt) {
    append_scalar(out, field, *bits);
  } else {
    refuse_value(field, expected_value(field));
  }
}

Value parse_text(const FieldDef& field, std::string_view text, std::string& storage) {
  if (field.kind == Kind::string) return text;
  if (field.kind == Kind::bytes && decode_base64(text, storage)) return storage;
  if (is_scalar(field.kind)) {
    if (const auto bits = parse_scalar(field, text)) return scalar_value(field.kind, *bits);
  }
  refuse_value(field, field.secret ? expected_value(field) : expected_value(field, text));
}

std::string key_text(const Row& row) {
  std::string text;
  for (const FieldPath& part : row.table->primary_key) {
    if (&part != &row.table->primary_key.front()) text += '/';
    append_text(text, part.leaf(), read_field(row, part));
  }
  return text;
}

}  // namespace wakedb
