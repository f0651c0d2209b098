#include "nats/resumption.h"

#include <fmt/format.h>

#include "nats/pipeline.h"
#include "nats/record_stream.h"

namespace wakedb::nats {
namespace {

[[noreturn]] void refuse(const std::string& reason) {
  throw Error(ErrorCode::other_history, reason);
}

/// If a second publisher takes the sequence that a message in flight was meant for, that one is
/// refused, but those behind it find the sequences that they expect. The relay stops at the
/// refusal, so such a hole is always within a pipeline's length of its last message.
///
/// Throws at a hole. False if there may be one among messages that are gone, and that came after
/// what was `stored`.
bool is_unbroken(const Connection& connection, const StreamInfo& stream, const Message& last,
                 const std::optional<RelayState>& stored) {
  const bool from_stored = stored && stored->sequence < last.sequence();
  std::string wanted(previous_id(last));
  Mark follower = *mark_of(last);
  Sequence follower_at = last.sequence();
  bool some_are_gone = false;
  const auto links_to = [&](const std::optional<Mark>& mark) {
    // A relay that was in doubt went back, which leaves no hole.
    if (id_of(mark) == wanted || (mark && !mark->precedes(follower))) return true;
    if (some_are_gone) return !from_stored;
    refuse(
        fmt::format("another publisher has displaced what belongs before message {}", follower_at));
  };
  for (Sequence at = last.sequence() - 1; at + most_messages_in_flight >= follower_at; --at) {
    if (from_stored && at == stored->sequence) return links_to(stored->last);
    if (at == 0) return true;
    if (at < stream.first) {
      some_are_gone = true;
      return !from_stored || links_to(stored->last);
    }
    const std::optional<Message> message = connection.message_at(at);
    if (!message) some_are_gone = true;
    if (const std::optional<Mark> mark = message ? mark_of(*message) : std::nullopt) {
      if (!links_to(mark)) return false;
      if (at + most_messages_in_flight <= last.sequence()) return true;
      wanted = previous_id(*message);
      follower = *mark;
      follower_at = at;
      some_are_gone = false;
    }
  }
  return !from_stored || links_to(stored->last);
}

RelayState progress_at(const Database& database, const Mark& mark, const Connection* records) {
  // No relay holds back the log of a replica, so one that was promoted may have trimmed the last
  // event's revision. Its records have shown that it has the stream's history.
  const Revision floor = database.snapshot().floor();
  if (records != nullptr && mark.position.revision < floor && mark.ends_transaction() &&
      has_no_events_between(*records, mark.position.revision, floor)) {
    return {.last = mark, .done = database.read_log(floor).position()};
  }
  const Position position = database.read_log(mark.position).position();
  const bool is_done = mark.ends_transaction() || position.revision == 0;
  return {.last = mark,
          .done = is_done ? position : database.read_log(position.revision - 1).position()};
}

}  // namespace

Resumption find_resumption(const Database& database, const Connection& connection,
                           const StreamInfo& stream, const std::optional<RelayState>& stored,
                           const Connection* records) {
  const Sequence known = stored ? stored->sequence : 0;
  bool some_are_gone = stream.first > known + 1;
  std::uint64_t strangers = 0;
  for (Sequence at = stream.last; at >= stream.first && at > 0; --at) {
    const std::optional<Message> message = connection.message_at(at);
    if (!message) {
      if (at == known) return {stored, some_are_gone};
      some_are_gone = true;
    } else if (const std::optional<Mark> mark = mark_of(*message)) {
      // What was stored may have passed later transactions that made no message.
      if (stored && stored->last == mark) return {stored};
      const RelayState progress = progress_at(database, *mark, records);
      const bool went_back = at <= known && (!stored->last || stored->last->precedes(*mark));
      if (went_back || !is_unbroken(connection, stream, *message, stored)) return {stored, true};
      return {progress};
    } else if (at > known && ++strangers > most_messages_in_flight) {
      refuse("it holds another publisher's messages");
    }
  }
  if (!stored) return {};
  if (known > stream.last || (stored->last && stream.first == 1 && !some_are_gone)) {
    refuse(fmt::format("it took {} messages and has none of them, so it was deleted or made anew",
                       known));
  }
  return {stored, some_are_gone};
}

}  // namespace wakedb::nats
