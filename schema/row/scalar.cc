#include "row/scalar.h"

#include <fmt/format.h>
#include <wakedb/detail/moment.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "load/nearest_name.h"
#include "load/schema_data.h"
#include "row/time_field.h"

namespace wakedb::detail {
namespace {

using Bits = std::optional<std::uint64_t>;

std::uint64_t largest_of(Kind kind) {
  return is_signed_integer(kind) ? sign_bit_of(kind) - 1 : mask_of(kind);
}

inline Bits integer_bits(Kind kind, bool negative, std::uint64_t magnitude) {
  const std::uint64_t most_negative = is_signed_integer(kind) ? sign_bit_of(kind) : 0;
  if (magnitude > (negative ? most_negative : largest_of(kind))) return std::nullopt;
  return (negative ? 0 - magnitude : magnitude) & mask_of(kind);
}

template <typename Number>
std::uint64_t float_bits(Kind kind, Number number) {
  if (kind == Kind::float32) return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  return std::bit_cast<std::uint64_t>(static_cast<double>(number));
}

std::uint64_t member_bits(const EnumDef& enumeration, const EnumDef::Member& member) {
  return static_cast<std::uint64_t>(member.value) & mask_of(enumeration.kind);
}

Bits parse_member(const EnumDef& enumeration, std::string_view name) {
  for (const EnumDef::Member& member : enumeration.members) {
    if (member.name == name) return member_bits(enumeration, member);
  }
  for (const EnumDef::Member& member : enumeration.members) {
    if (loading::has_name(member, name)) return member_bits(enumeration, member);
  }
  return std::nullopt;
}

Bits parse_names(const EnumDef& enumeration, std::string_view names) {
  if (!enumeration.bit_flags) return parse_member(enumeration, names);
  std::uint64_t bits = 0;
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(' '));
    const Bits flag = name.empty() ? 0 : parse_member(enumeration, name);
    if (!flag) return std::nullopt;
    bits |= *flag;
    names.remove_prefix(std::max<std::size_t>(name.size(), 1));
  }
  return bits;
}

// Appends nothing, and returns false, unless names can say all of `bits`.
bool append_names(std::string& out, const EnumDef& enumeration, std::uint64_t bits) {
  const std::size_t start = out.size();
  for (const EnumDef::Member& member : enumeration.members) {
    const std::uint64_t value = member_bits(enumeration, member);
    if (enumeration.bit_flags ? value == 0 || (bits & value) != value : bits != value) continue;
    out += member.name;
    bits &= ~value;
    if (bits == 0) return true;
    out += ' ';
  }
  out.resize(start);
  return false;
}

Bits parse_bool(std::string_view text) {
  const auto is = [text](std::string_view word) {
    return std::ranges::equal(text, word, [](char c, char lower) { return (c | 0x20) == lower; });
  };
  if (text == "1" || is("true")) return 1;
  if (text == "0" || is("false")) return 0;
  return std::nullopt;
}

// std::from_chars, but for the whole of the text, and allowing a plus sign.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const char* end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, number);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return number;
}

template <typename Float>
Bits parse_float(Kind kind, std::string_view text) {
  const std::optional<Float> number = parse_number<Float>(text);
  return number ? Bits(float_bits(kind, *number)) : std::nullopt;
}

// A whole number with a fraction or an exponent, such as 7.0 or 1e3. It works on the digits, since
// a double would round away both a small fraction and the low digits of a large number.
Bits parse_whole_decimal(std::string_view text) {
  const std::size_t mark = text.find_first_of("eE");
  std::int64_t exponent = 0;
  if (mark != std::string_view::npos) {
    const auto written = parse_number<std::int32_t>(text.substr(mark + 1));
    if (!written) return std::nullopt;
    exponent = *written;
  }
  std::string digits(text.substr(0, mark));
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<std::int64_t>(digits.size() - point);
  }
  for (; digits.size() > 1 && digits.back() == '0'; digits.pop_back()) ++exponent;
  if (digits.starts_with('+')) return std::nullopt;
  Bits number = parse_number<std::uint64_t>(digits);
  if (!number || *number == 0) return number;
  for (; exponent > 0; --exponent) {
    if (*number > std::numeric_limits<std::uint64_t>::max() / 10) return std::nullopt;
    *number *= 10;
  }
  return exponent == 0 ? number : std::nullopt;
}

Bits parse_integer(Kind kind, std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.starts_with('+')) return std::nullopt;
  Bits magnitude = parse_number<std::uint64_t>(text);
  if (!magnitude) magnitude = parse_whole_decimal(text);
  return magnitude ? integer_bits(kind, negative, *magnitude) : std::nullopt;
}

template <typename Number>
void append_number(std::string& out, Number number) {
  std::array<char, 32> text{};
  out.append(text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr);
}

void append_float(std::string& out, Kind kind, double number, std::string_view quote) {
  if (!std::isfinite(number)) {
    const std::string_view infinity = number < 0 ? "-Infinity" : "Infinity";
    out.append(quote).append(std::isnan(number) ? "NaN" : infinity).append(quote);
    return;
  }
  const std::size_t start = out.size();
  if (kind == Kind::float32) {
    append_number(out, static_cast<float>(number));
  } else {
    append_number(out, number);
  }
  // Other readers would take it for an integer, losing the sign of zero or overflowing.
  if (out.find_first_of(".e", start) == std::string::npos) out += ".0";
}

}  // namespace

Bits scalar_bits(const FieldDef& field, const Value& value) {
  const Kind kind = field.kind;
  const Value::Variant& variant = value.variant();
  if (kind == Kind::boolean) {
    const auto* flag = std::get_if<bool>(&variant);
    return flag != nullptr ? Bits(*flag) : std::nullopt;
  }
  if (const auto* number = std::get_if<std::int64_t>(&variant)) {
    if (is_float(kind)) return float_bits(kind, *number);
    const auto bits = static_cast<std::uint64_t>(*number);
    return integer_bits(kind, *number < 0, *number < 0 ? 0 - bits : bits);
  }
  if (const auto* number = std::get_if<std::uint64_t>(&variant)) {
    return is_float(kind) ? float_bits(kind, *number) : integer_bits(kind, false, *number);
  }
  if (const auto* number = std::get_if<double>(&variant)) {
    return is_float(kind) ? Bits(float_bits(kind, *number)) : std::nullopt;
  }
  const auto* names = std::get_if<std::string_view>(&variant);
  if (names == nullptr || field.enumeration == nullptr) return std::nullopt;
  return parse_names(*field.enumeration, *names);
}

Bits parse_scalar(const FieldDef& field, std::string_view text) {
  if (field.kind == Kind::boolean) return parse_bool(text);
  if (field.kind == Kind::float32) return parse_float<float>(field.kind, text);
  if (field.kind == Kind::float64) return parse_float<double>(field.kind, text);
  if (field.enumeration != nullptr) {
    if (const Bits bits = parse_names(*field.enumeration, text)) return bits;
  }
  const Bits number = parse_integer(field.kind, text);
  if (number || !field.time_places) return number;
  return scalar_bits(field, parse_time_count(text, *field.time_places));
}

void append_scalar(std::string& out, const FieldDef& field, std::uint64_t bits,
                   std::string_view quote) {
  if (field.enumeration != nullptr) {
    out += quote;
    if (append_names(out, *field.enumeration, bits)) {
      out += quote;
      return;
    }
    out.resize(out.size() - quote.size());
  }
  const Value value = scalar_value(field.kind, bits);
  if (field.kind == Kind::boolean) {
    out += bits != 0 ? "true" : "false";
  } else if (is_float(field.kind)) {
    append_float(out, field.kind, std::get<double>(value.variant()), quote);
  } else if (is_signed_integer(field.kind)) {
    append_number(out, std::get<std::int64_t>(value.variant()));
  } else {
    append_number(out, bits);
  }
}

std::string expected_value(const FieldDef& field) {
  const Kind kind = field.kind;
  if (kind >= Kind::structure) return "expected an object";
  if (kind == Kind::string) return "expected a string";
  if (kind == Kind::bytes) return "expected bytes, which as text are base64";
  if (kind == Kind::boolean) return "expected true or false";
  if (is_float(kind)) {
    return fmt::format("expected a number in the range of a {}-bit float", 8 * width_of(kind));
  }
  std::string text = "expected ";
  if (field.enumeration != nullptr)
    text += fmt::format("a name of {} or ", field.enumeration->name);
  if (field.time_places) {
    text += fmt::format("a time such as 2026-12-22T17:00:00Z, in whole {}, or ",
                        loading::time_units.at(*field.time_places / 3U));
  }
  const bool is_signed = is_signed_integer(kind);
  return text + fmt::format("an integer from {}{} to {}", is_signed ? "-" : "",
                            is_signed ? sign_bit_of(kind) : 0, largest_of(kind));
}

std::string expected_value(const FieldDef& field, std::string_view given) {
  if (std::string doubt = doubt_about_moment(given); field.time_places && !doubt.empty()) {
    return doubt;
  }
  std::string text = fmt::format("{}, not {}", expected_value(field), quoted_name(given));
  if (field.enumeration == nullptr) return text;
  return text + nearest_name_hint(given, field.enumeration->members);
}

}  // namespace wakedb::detail
