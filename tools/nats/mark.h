#pragma once

#include <wakedb/log.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nats/connection.h"

namespace wakedb::nats {

/// More than headers_for() ever takes.
inline constexpr std::size_t header_room_bytes = 512;
/// A message that is asked for by itself comes back in base64, a third larger. That must still pass
/// every link on its way, and those take 1 MiB by default.
inline constexpr std::size_t largest_piece_bytes = std::size_t{512} << 10;

/// Which bytes of a history a message holds. A transaction's items are its record and then its
/// events, and an item that is too large for a message goes in pieces.
struct Mark {
  Position position;
  /// 0 for the record, and from 1 for the events.
  std::uint64_t item = 0;
  std::uint64_t events = 0;
  /// The message holds the bytes from `offset` to `end` of an item of `size`.
  std::uint64_t offset = 0;
  std::uint64_t end = 0;
  std::uint64_t size = 0;

  bool ends_item() const { return end == size; }
  bool ends_transaction() const { return ends_item() && item == events; }
  /// A start holds nothing. It says that the stream of records goes on after `position`.
  bool is_start() const { return size == 0; }
  /// Whether it begins earlier in the history.
  bool precedes(const Mark& other) const;
  /// The same wherever and whenever this message is made.
  std::string id() const;

  bool operator==(const Mark&) const = default;
};

/// How much of an item one message of this stream may hold.
std::size_t piece_bytes_for(const StreamInfo& stream);

/// Empty for no message.
std::string id_of(const std::optional<Mark>& mark);

/// The headers of the message that must come next after `last` in the stream, and that follows
/// `previous` among the relay's own.
std::vector<Header> headers_for(const Mark& mark, const std::optional<Mark>& previous,
                                Sequence last);

/// Empty if no relay wrote the message.
std::optional<Mark> mark_of(const Message& message);
/// The id of the message that it was meant to follow.
std::string_view previous_id(const Message& message);

}  // namespace wakedb::nats
