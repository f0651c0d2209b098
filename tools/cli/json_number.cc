#include "json_number.h"

#include "program/arguments.h"
#include "program/json_parts.h"

namespace wakedb::cli {

std::optional<std::uint64_t> json_whole_number(std::string_view value) {
  std::string digits = value.starts_with('"') ? program::json_unquoted(value) : std::string(value);
  if (digits.ends_with(".0")) digits.resize(digits.size() - 2);
  if (digits.starts_with('0') && digits.size() > 1) return std::nullopt;
  return program::parse_whole_number(digits);
}

}  // namespace wakedb::cli
