#pragma once

#include <wakedb/error.h>
#include <wakedb/options.h>

#include <optional>
#include <string>

#include "nats/connection.h"
#include "nats/retry.h"

namespace wakedb::nats {

struct FollowOptions {
  /// That of the stream of events, as the relay was given it.
  Address address;
  std::optional<Revision> to = {};
  Supervision supervision = {};
  /// For the replica, once it is opened for writing.
  Options database = {};
};

/// Keeps the database at `path` a replica of the one whose records a stream holds, until `to`, a
/// stop request or its promotion. It creates the replica, or makes one of a copy that is there.
/// Returns its revision, if it exists by then. Throws ErrorCode::trimmed at a gap, other_history
/// for a stream that does not continue the database, damaged for a record that is not as it was
/// sent, and unsupported_format for one that only a newer wakedb can apply.
std::optional<Revision> follow(const std::string& path, const FollowOptions& options);

}  // namespace wakedb::nats
