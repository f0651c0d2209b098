#pragma once

#include <wakedb/row.h>
#include <wakedb/schema.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "row/row_layout.h"

/// Converts a scalar's bits to and from a Value and text.
namespace wakedb::detail {

[[gnu::always_inline]] inline Value scalar_value(Kind kind, std::uint64_t bits) {
  if (kind == Kind::boolean) return bits != 0;
  if (kind == Kind::float32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (kind == Kind::float64) return std::bit_cast<double>(bits);
  if (!is_signed_integer(kind)) return bits;
  const std::uint64_t sign = sign_bit_of(kind);
  return static_cast<std::int64_t>((bits ^ sign) - sign);
}

/// Empty if the value is of the wrong kind or out of range.
std::optional<std::uint64_t> scalar_bits(const FieldDef& field, const Value& value);

/// Empty unless the whole text is a value that the field holds. Only floats are rounded.
std::optional<std::uint64_t> parse_scalar(const FieldDef& field, std::string_view text);

/// Appends a bool, a number, or a name: of an enum's members, NaN or an infinity. A name is put
/// between two `quote`s.
void append_scalar(std::string& out, const FieldDef& field, std::uint64_t bits,
                   std::string_view quote = {});

/// What one value of the field should have been, as in "expected an integer from 0 to 255".
std::string expected_value(const FieldDef& field);

/// The same, followed by the text that was given instead, and an enum's nearest name.
std::string expected_value(const FieldDef& field, std::string_view given);

}  // namespace wakedb::detail
