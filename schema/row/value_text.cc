#include <fmt/format.h>
#include <wakedb/row.h>

#include "row/base64.h"
#include "row/scalar.h"

namespace wakedb {
namespace {

using namespace detail;

[[noreturn]] void refuse_value(const FieldDef& field, std::string_view problem) {
  throw Error(ErrorCode::invalid_argument, fmt::format("field \"{}\": {}", field.name, problem));
}

void escape_separators(std::string& text, std::size_t start) {
  const std::string plain = text.substr(start);
  text.resize(start);
  for (const char letter : plain) {
    text += letter == '/' ? "%2F" : letter == '%' ? "%25" : std::string_view(&letter, 1);
  }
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

void detail::append_key_text(std::string& out, const Row& row, std::span<const FieldPath> parts) {
  for (const FieldPath& part : parts) {
    const std::size_t start = out.size();
    append_text(out, part.leaf(), read_field(row, part));
    if (&part == &parts.back()) return;
    if (out.find_first_of("/%", start) != std::string::npos) escape_separators(out, start);
    out += '/';
  }
}

std::string key_text(const Row& row) {
  std::string text;
  append_key_text(text, row, row.table->primary_key);
  return text;
}

}  // namespace wakedb
