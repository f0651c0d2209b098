#pragma once

#include <wakedb/database.h>

#include <cstdint>
#include <optional>

#include "nats/connection.h"
#include "nats/relay_state.h"

namespace wakedb::nats {

/// Where a relay goes on.
struct Resumption {
  /// Empty if neither the stream nor the database knows of a relay.
  std::optional<RelayState> from;
  /// Messages after that are gone unseen, so some of what comes next may have been sent before.
  bool may_repeat = false;
};

/// The stream's own last message decides, since what was `stored` lags it, and a server can lose
/// what it acknowledged. A message that is gone may have been anyone's, and never counts as sent.
/// Throws ErrorCode::other_history if the stream does not fit the database,
/// and trimmed if the log no longer has what comes next. `records` is the connection to the stream
/// of records if the relay replicates, and otherwise null.
Resumption find_resumption(const Database& database, const Connection& connection,
                           const StreamInfo& stream, const std::optional<RelayState>& stored,
                           const Connection* records);

}  // namespace wakedb::nats
