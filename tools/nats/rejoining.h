#pragma once

#include <wakedb/database.h>

#include <string>

#include "nats/connection.h"
#include "nats/retry.h"

namespace wakedb::nats {

/// Makes an old primary, whose relay was the consumer `name`, a replica. Returns the last revision
/// that it shares with the stream. Throws ErrorCode::conflict if no other database has been
/// promoted, which leaves it as it was. Throws other_history if the stream does not show where the
/// two part, and timed_out at a stop request.
Revision retire(const Database& database, const Address& address, const std::string& name,
                const Supervision& supervision);

/// If `saved` holds an old primary that left the stream's history after revision `shared`, how many
/// commits only it has. Otherwise 0.
Revision commits_saved(const std::string& saved, Revision shared, const Address& address,
                       const Supervision& supervision);

/// Drops the consumer `name`, and each other relay that replicated to `stream`.
void drop_relays(const Database& database, const std::string& stream, const std::string& name);

}  // namespace wakedb::nats
