#pragma once

#include <wakedb/database.h>

#include <string>

#include "nats/connection.h"
#include "nats/retry.h"

namespace wakedb::nats {

/// Makes an old primary, whose relay was the consumer `name`, a replica. Returns the last revision
/// that it shares with the stream. Throws ErrorCode::conflict if no other database has been
/// promoted, other_history if the stream does not show where the two part, and timed_out at a stop
/// request. A database that is refused stays as it was.
Revision retire(const Database& database, const Address& address, const std::string& name,
                const Supervision& supervision);

}  // namespace wakedb::nats
