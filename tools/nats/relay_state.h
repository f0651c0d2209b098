#pragma once

#include <wakedb/database.h>

#include <optional>
#include <string_view>

#include "nats/mark.h"

namespace wakedb::nats {

/// How far a relay has come.
struct RelayState {
  /// The stream's last message, and the last of the relay's own.
  Sequence sequence = 0;
  std::optional<Mark> last = {};
  /// The stream has all the messages of the transactions up to here.
  Position done = {};
  bool replicates = false;

  bool operator==(const RelayState&) const = default;
};

/// How far a relay has come in the stream of records.
struct RecordState {
  /// The epoch in which this database is the primary, and a later one if it has learned of that.
  Sequence epoch = 0;
  Sequence superseded_by = 0;
  /// The stream's last message.
  Sequence sequence = 0;
  /// The stream has the records up to here, except for that of revision 0 if it is owed.
  Position done = {};
  bool owes_creation = false;

  bool operator==(const RecordState&) const = default;
};

/// In these two, `stream` is the stream of events.
std::optional<RecordState> read_record_state(const Reader& reader, std::string_view name,
                                             std::string_view stream);
void write_record_state(WriteTxn& txn, std::string_view name, std::string_view stream,
                        const RecordState& state);

/// Empty for a new name, and after a promotion. Throws ErrorCode::conflict if the name is not that
/// of a relay to `stream`.
std::optional<RelayState> read_relay_state(const Reader& reader, std::string_view name,
                                           std::string_view stream);
/// Also makes `done` the consumer's position.
void write_relay_state(WriteTxn& txn, std::string_view name, std::string_view stream,
                       const RelayState& progress);

}  // namespace wakedb::nats
