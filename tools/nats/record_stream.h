#pragma once

#include <wakedb/database.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nats/connection.h"
#include "nats/mark.h"

// The stream of records. It has records, and the claims of promotions with their padding.
//
// While it would have no record, the relay puts a start there. That stands for the record of the
// revision which it names wherever histories are compared, but has none of its content.
//
// A claim begins an epoch, which is numbered by the claim's sequence. A relay has only one message
// in flight here, and that names the sequence which it must follow. So a claim is a fence: the old
// primary's next message is refused, and nothing is behind it that could slip in.
//
// Messages can leave the stream unread, and then only their number is known. So a promotion pads
// its claim with more messages than a relay sends without noting them, and succeeds only if the
// claim is still there afterwards. A shorter run that has gone therefore held no promotion.
namespace wakedb::nats {

inline constexpr const char* epoch_header = "Wakedb-Epoch";
/// A message that has this header holds that many whole records, and its mark is the last one's.
inline constexpr const char* batch_header = "Wakedb-Records";
/// No revision after this one, up to the message's own, makes an event that is still to be sent.
inline constexpr const char* last_event_header = "Wakedb-Last-Event";
/// On a start, the sender_id() of the database that sent it.
inline constexpr const char* sender_header = "Wakedb-Sender";
/// In a batch, each record comes after its size and its chain.
inline constexpr std::size_t batch_framing_bytes = 16;
/// So many messages follow the claim of a promotion that has succeeded. Relays of every release
/// rely on it.
inline constexpr Sequence padding_messages = 32;

/// The stream of records that goes with a stream of events.
Address records_address(Address events);
std::string claim_subject(std::string_view prefix);
std::string padding_subject(std::string_view prefix);

/// A record, or a piece of one. It views the message.
struct RecordPart {
  Mark mark;
  std::string_view data;
};

void append_to_batch(std::string& batch, std::string_view record, std::uint64_t chain);
/// Empty for a message that is no relay's. Throws ErrorCode::damaged for a malformed batch.
std::vector<RecordPart> parts_of(const Message& message);

/// How the stream ends, apart from the messages of strangers.
struct Tail {
  Sequence epoch = 0;
  /// No record has come since the claim of that epoch.
  bool ends_with_claim = false;
  /// The last message with records.
  std::optional<Mark> record;
  /// If the search for that came to a message that is gone, its sequence.
  Sequence gone = 0;
};

/// As it was when `last` was the stream's last message.
Tail read_tail(const Connection& connection, Sequence last);

/// The last message up to `last` in which a record ends. Empty if that message is gone.
std::optional<Message> last_whole_record(const Connection& connection, Sequence last);

/// Whether the stream of records shows that no revision after `after`, up to `through`, has events.
bool has_no_events_between(const Connection& connection, Revision after, Revision through);

/// The revision up to which the stream of records shows that all events were published. A relay has
/// published those of one message before it sends the next. Empty if the stream has no whole
/// record.
std::optional<Revision> events_published_through(const Connection& connection);

/// Tells a database from its backups, which have the same history.
std::string sender_id(const Database& database);

/// False also if that part of the log was trimmed.
bool has_position(const Database& database, Position position);

}  // namespace wakedb::nats
