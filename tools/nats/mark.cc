#include "nats/mark.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <tuple>

namespace wakedb::nats {
namespace {

constexpr const char* id_header = "Wakedb-Id";
constexpr const char* previous_header = "Wakedb-Previous";
constexpr const char* revision_header = "Wakedb-Revision";
constexpr const char* item_header = "Wakedb-Item";
constexpr const char* piece_header = "Wakedb-Piece";

/// Takes a number, and the separator after it, from the front of `text`.
bool take(std::string_view& text, std::uint64_t& number, int base = 10) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  if (!text.empty()) text.remove_prefix(1);
  return error == std::errc();
}

bool read_pair(std::string_view text, std::uint64_t& first, std::uint64_t& second) {
  return take(text, first) && take(text, second);
}

}  // namespace

std::string Mark::id() const {
  return fmt::format("{}-{:016x}-{}-{}", position.revision, position.chain, item, offset);
}

bool Mark::precedes(const Mark& other) const {
  return std::tie(position.revision, item, offset) <
         std::tie(other.position.revision, other.item, other.offset);
}

std::size_t piece_bytes_for(const StreamInfo& stream) {
  return std::min(stream.message_bytes - header_room_bytes, largest_piece_bytes);
}

std::string id_of(const std::optional<Mark>& mark) { return mark ? mark->id() : ""; }

// There is no Nats-Msg-Id: a server forgets those in minutes, and the sequence rules out a repeat
// for ever. Nor Nats-Expected-Last-Msg-Id: each member of a 2.9 cluster checks that by itself, and
// one that has restarted may not know the last id, and would then differ from the others.
std::vector<Header> headers_for(const Mark& mark, const std::optional<Mark>& previous,
                                Sequence last) {
  std::vector<Header> headers;
  headers.reserve(6);
  headers.push_back({"Nats-Expected-Last-Sequence", std::to_string(last)});
  headers.push_back({id_header, mark.id()});
  if (previous) headers.push_back({previous_header, previous->id()});
  headers.push_back({revision_header, std::to_string(mark.position.revision)});
  headers.push_back({item_header, fmt::format("{}/{}", mark.item, mark.events)});
  if (mark.end - mark.offset != mark.size) {
    headers.push_back({piece_header, fmt::format("{}/{}", mark.offset, mark.size)});
  }
  return headers;
}

std::optional<Mark> mark_of(const Message& message) {
  const std::uint64_t length = message.data().size();
  Mark mark{.position = {}, .size = length};
  std::string_view id = message.header(id_header);
  const std::string_view piece = message.header(piece_header);
  if (!take(id, mark.position.revision) || !take(id, mark.position.chain, 16) ||
      !read_pair(message.header(item_header), mark.item, mark.events) ||
      (!piece.empty() && !read_pair(piece, mark.offset, mark.size))) {
    return std::nullopt;
  }
  if (mark.item > mark.events || length > mark.size || mark.offset > mark.size - length) {
    return std::nullopt;
  }
  mark.end = mark.offset + length;
  return mark;
}

std::string_view previous_id(const Message& message) { return message.header(previous_header); }

}  // namespace wakedb::nats
