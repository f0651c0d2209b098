#include "nats/record_stream.h"

#include <fmt/format.h>
#include <wakedb/detail/services.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "nats/pipeline.h"
#include "program/arguments.h"

namespace wakedb::nats {
namespace {

using Framing = std::array<std::uint64_t, 2>;
static_assert(sizeof(Framing) == batch_framing_bytes);

}  // namespace

// The subjects lie outside the prefix, and the answers outside `_INBOX`, so that the permissions of
// a reader of events cover neither.
Address records_address(Address events) {
  events.stream += "-records";
  events.inbox_prefix = "wakedb-records-inbox." + events.prefix;
  events.prefix.insert(0, "wakedb-records.");
  return events;
}

std::string claim_subject(std::string_view prefix) { return std::string(prefix) + ".claim"; }
std::string padding_subject(std::string_view prefix) { return std::string(prefix) + ".padding"; }

void append_to_batch(std::string& batch, std::string_view record, std::uint64_t chain) {
  const Framing framing{record.size(), chain};
  batch.append(reinterpret_cast<const char*>(framing.data()), sizeof framing);
  batch += record;
}

std::vector<RecordPart> parts_of(const Message& message) {
  const std::optional<Mark> mark = mark_of(message);
  if (!mark) return {};
  std::string_view rest = message.data();
  if (message.header(batch_header).empty()) return {{*mark, rest}};
  const std::uint64_t count = program::parse_whole_number(message.header(batch_header)).value_or(0);
  std::vector<RecordPart> parts;
  while (rest.size() >= sizeof(Framing)) {
    Framing framing{};
    std::memcpy(framing.data(), rest.data(), sizeof framing);
    const auto [size, chain] = framing;
    if (size > rest.size() - sizeof framing) break;
    const Revision revision = mark->position.revision + 1 - count + parts.size();
    parts.push_back({{.position = {revision, chain}, .end = size, .size = size},
                     rest.substr(sizeof framing, size)});
    rest.remove_prefix(sizeof framing + size);
  }
  if (!rest.empty() || count == 0 || parts.size() != count || count - 1 > mark->position.revision ||
      parts.back().mark.position != mark->position) {
    throw Error(ErrorCode::damaged,
                fmt::format("the message with the records up to revision {} is damaged",
                            mark->position.revision));
  }
  return parts;
}

Tail read_tail(const Connection& connection, Sequence last) {
  const std::string claims = claim_subject(connection.address().prefix);
  const std::string padding = padding_subject(connection.address().prefix);
  Tail tail;
  std::size_t strangers = 0;
  for (Sequence at = last; at > 0; --at) {
    if (strangers > most_messages_in_flight) {
      throw Error(
          ErrorCode::other_history,
          fmt::format("stream {} holds another publisher's messages", connection.address().stream));
    }
    const std::optional<Message> message = connection.message_at(at);
    if (!message) {
      tail.gone = at;
      break;
    }
    if (message->subject() == claims) {
      if (!tail.ends_with_claim) tail.epoch = at;
      tail.ends_with_claim = true;
      continue;
    }
    tail.record = mark_of(*message);
    if (!tail.record) {
      if (message->subject() != padding) ++strangers;
      continue;
    }
    if (!tail.ends_with_claim) {
      tail.epoch = program::parse_whole_number(message->header(epoch_header)).value_or(0);
    }
    break;
  }
  return tail;
}

std::optional<Message> last_whole_record(const Connection& connection, Sequence last) {
  for (Sequence at = last; at > 0; --at) {
    std::optional<Message> message = connection.message_at(at);
    if (!message) break;
    const std::optional<Mark> mark = mark_of(*message);
    if (mark && mark->ends_item()) return message;
  }
  return std::nullopt;
}

bool has_no_events_between(const Connection& connection, Revision after, Revision through) {
  const std::optional<StreamInfo> stream = connection.stream_info();
  const auto message = stream ? last_whole_record(connection, stream->last) : std::nullopt;
  if (!message || mark_of(*message)->position.revision < through) return false;
  const auto last_event = program::parse_whole_number(message->header(last_event_header));
  return last_event && *last_event <= after;
}

std::optional<Revision> events_published_through(const Connection& connection) {
  const std::optional<StreamInfo> stream = connection.stream_info();
  const auto message = stream ? last_whole_record(connection, stream->last) : std::nullopt;
  if (!message) return std::nullopt;
  const std::vector<RecordPart> parts = parts_of(*message);
  if (parts.front().mark.is_start()) return parts.front().mark.position.revision;
  // Revision 0 has no events.
  const Revision before = std::max<Revision>(parts.front().mark.position.revision, 1) - 1;
  const auto last_event = program::parse_whole_number(message->header(last_event_header));
  return last_event && *last_event <= before ? parts.back().mark.position.revision : before;
}

std::string sender_id(const Database& database) {
  return fmt::format("{:016x}", detail::database_id_of(database));
}

bool has_position(const Database& database, Position position) {
  try {
    database.read_log(position);
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::other_history && error.code() != ErrorCode::trimmed) throw;
    return false;
  }
}

}  // namespace wakedb::nats
