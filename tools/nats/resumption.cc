#include "nats/resumption.h"

#include <fmt/format.h>

#include "nats/pipeline.h"

namespace wakedb::nats {
namespace {

[[noreturn]] void refuse(const std::string& reason) {
  throw Error(ErrorCode::other_history, reason);
}

/// If a second publisher takes the sequence that a message in flight was meant for, that one is
/// refused, but those behind it find the sequences that they expect. The relay stops at the
/// refusal, so such a hole is always within a pipeline's length of its last message.
void check_unbroken(const Connection& connection, const Message& last,
                    const std::optional<RelayState>& stored) {
  const bool from_stored = stored && stored->sequence < last.sequence();
  std::string wanted(previous_id(last));
  Sequence follower = last.sequence();
  const auto expect = [&](const std::string& id) {
    if (id == wanted) return;
    refuse(fmt::format("another publisher has displaced what belongs before message {}", follower));
  };
  for (Sequence at = last.sequence() - 1; at + most_messages_in_flight >= last.sequence(); --at) {
    if (from_stored && at == stored->sequence) return expect(id_of(stored->last));
    if (at == 0) return;
    const std::optional<Message> message = connection.message_at(at);
    if (!message) return;
    if (const std::optional<Mark> mark = mark_of(*message)) {
      expect(mark->id());
      wanted = previous_id(*message);
      follower = at;
    }
  }
}

RelayState progress_at(const Database& database, const Mark& mark) {
  const Position position = database.read_log(mark.position).position();
  const bool is_done = mark.ends_transaction() || position.revision == 0;
  return {.last = mark,
          .done = is_done ? position : database.read_log(position.revision - 1).position()};
}

}  // namespace

Resumption find_resumption(const Database& database, const Connection& connection,
                           const StreamInfo& stream, const std::optional<RelayState>& stored) {
  std::uint64_t removed = 0;
  std::uint64_t strangers = 0;
  Sequence at = stream.last;
  for (; at >= stream.first && at > 0; --at) {
    const std::optional<Message> message = connection.message_at(at);
    const std::optional<Mark> mark = message ? mark_of(*message) : std::nullopt;
    if (mark) {
      // What was stored may have passed later transactions that made no message.
      if (stored && stored->last == mark) return {stored, removed};
      const RelayState progress = progress_at(database, *mark);
      check_unbroken(connection, *message, stored);
      return {progress, removed};
    }
    if (stored && at == stored->sequence) return {stored, removed};
    ++(message ? strangers : removed);
    if (strangers > most_messages_in_flight) refuse("it holds another publisher's messages");
  }
  if (!stored) return {};
  if (stored->sequence > at) {
    refuse(fmt::format("it took {} messages and now ends at {}, so it was deleted or made anew",
                       stored->sequence, stream.last));
  }
  return {stored, removed + at - stored->sequence};
}

}  // namespace wakedb::nats
