#include "serve/paging.h"

#include <fmt/format.h>

#include <charconv>

namespace wakedb::serve {
namespace {

using program::UsageError;

// A cursor is two numbers of 16 hexadecimal digits, then perhaps 'k' and two for each byte of key.
constexpr std::size_t number_digits = 16;

[[noreturn]] void refuse_cursor() {
  throw UsageError(R"(cursor takes the "next" of an earlier page)");
}

std::uint64_t take_number(std::string_view& text, std::size_t digits) {
  std::uint64_t number = 0;
  if (text.size() < digits) refuse_cursor();
  const char* end = text.data() + digits;
  if (std::from_chars(text.data(), end, number, 16).ptr != end) refuse_cursor();
  text.remove_prefix(digits);
  return number;
}

}  // namespace

std::size_t page_limit(const program::Arguments& query, std::string_view name) {
  const std::uint64_t limit = query.number(name).value_or(default_page_items);
  if (limit < 1 || limit > most_page_items) {
    throw UsageError(fmt::format("{} takes 1 to {}", name, most_page_items));
  }
  return limit;
}

void Page::add(std::string_view json) {
  items_.append(items_.empty() ? "" : ",").append(json);
  --room_;
}

std::optional<Cursor> Cursor::of(const program::Arguments& query) {
  if (!query.has("cursor")) return std::nullopt;
  std::string_view text = query.text("cursor");
  Cursor cursor{.revision = take_number(text, number_digits),
                .skip = take_number(text, number_digits)};
  if (text.empty()) return cursor;
  if (!text.starts_with('k')) refuse_cursor();
  text.remove_prefix(1);
  cursor.key.emplace();
  while (!text.empty()) *cursor.key += static_cast<char>(take_number(text, 2));
  return cursor;
}

std::string with_members(std::string_view object, std::string_view members) {
  return fmt::format("{},{}}}", object.substr(0, object.rfind('}')), members);
}

std::string next_json(const std::optional<Cursor>& cursor) {
  if (!cursor) return "null";
  std::string json = fmt::format("\"{:016x}{:016x}", cursor->revision, cursor->skip);
  if (cursor->key) {
    json += 'k';
    for (const char byte : *cursor->key) {
      json += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return json + '"';
}

}  // namespace wakedb::serve
