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

/// Empty for a new name. Throws ErrorCode::conflict if the name is not that of a relay to `stream`.
std::optional<RelayState> read_relay_state(const Reader& reader, std::string_view name,
                                           std::string_view stream);
/// Also makes `done` the consumer's position.
void write_relay_state(WriteTxn& txn, std::string_view name, std::string_view stream,
                       const RelayState& progress);

}  // namespace wakedb::nats
