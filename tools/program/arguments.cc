#include "program/arguments.h"

#include <fmt/format.h>

#include <charconv>

#include "program/quantities.h"

namespace wakedb::program {

const std::vector<std::string>& Arguments::all(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) throw std::logic_error(fmt::format("{} is not declared", name));
  return found->second;
}

std::optional<std::uint64_t> Arguments::number(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  if (const auto value = parse_whole_number(text(name))) return value;
  throw UsageError(fmt::format("{} takes a whole number, not \"{}\"", name, text(name)));
}

std::optional<std::chrono::milliseconds> Arguments::duration(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  if (const auto value = parse_duration(text(name))) return value;
  throw UsageError(fmt::format("{} takes seconds, or a duration such as 500ms or 5m, not \"{}\"",
                               name, text(name)));
}

std::optional<std::uint64_t> parse_whole_number(std::string_view text) {
  std::uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

std::chrono::milliseconds period_of(std::string_view name, std::string_view text) {
  const auto value = parse_duration(text);
  if (value && value->count() > 0 && *value <= std::chrono::days(1)) return *value;
  throw UsageError(
      fmt::format("{} takes a duration from 1ms to 1d, such as 30s, not \"{}\"", name, text));
}

}  // namespace wakedb::program
