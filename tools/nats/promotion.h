#pragma once

#include <wakedb/error.h>
#include <wakedb/options.h>

#include <string>

#include "nats/connection.h"
#include "nats/retry.h"

namespace wakedb::nats {

struct PromoteOptions {
  /// That of the stream of events.
  Address address;
  /// The consumer's name of the relay that will run on the new primary.
  std::string name;
  /// Goes ahead even if the stream is empty, or ends with another's claim.
  bool force = false;
  Supervision supervision = {};
  Options database = {};
};

struct Promotion {
  Revision revision = 0;
  Sequence epoch = 0;
};

/// Fences the old primary, gives the replica at `path` every record that came before the fence, and
/// makes it writable. Throws as follow() does, ErrorCode::conflict if another promotion wins, and
/// timed_out at a stop request.
Promotion promote(const std::string& path, const PromoteOptions& options);

}  // namespace wakedb::nats
