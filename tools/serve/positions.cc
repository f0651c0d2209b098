#include "serve/positions.h"

#include <fmt/format.h>

#include <charconv>

#include "inspect/revision_argument.h"

namespace wakedb::serve {

std::string position_json(Position position) {
  return fmt::format("\"{}:{:016x}\"", position.revision, position.chain);
}

std::optional<Position> parse_position(std::string_view text) {
  constexpr std::size_t chain_digits = 16;
  const std::size_t colon = text.find(':');
  if (colon == text.npos || text.size() != colon + 1 + chain_digits) return std::nullopt;
  const std::optional<Revision> revision = program::parse_whole_number(text.substr(0, colon));
  std::uint64_t chain = 0;
  const char* end = text.data() + text.size();
  if (!revision || std::from_chars(end - chain_digits, end, chain, 16).ptr != end) {
    return std::nullopt;
  }
  return Position{*revision, chain};
}

void check_history(const Database& database, Position position) {
  try {
    database.read_log(position);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::trimmed) throw;
  }
}

std::optional<Position> position_after(const Database& database, const program::Arguments& query) {
  if (!query.has("after")) return std::nullopt;
  const std::optional<Position> position = parse_position(query.text("after"));
  if (position) check_history(database, *position);
  return position;
}

Revision after_parameter(const Database& database, const program::Arguments& query) {
  const std::optional<Position> position = position_after(database, query);
  return position ? position->revision : inspect::after_argument(database, query, "after");
}

}  // namespace wakedb::serve
