#pragma once

#include <wakedb/database.h>

#include <string_view>

namespace wakedb {

/// Sleeps until JetStream has acknowledged all that the relay with the consumer's name `relay`
/// makes of the commits up to `revision`. If that relay replicates, any replica that is promoted
/// later has those commits, unless JetStream itself loses them. False if `wait` ends first, which
/// leaves the outcome open. Throws ErrorCode::read_only if the database is or becomes a replica
/// before then, as an old primary does. Any thread may call it, but not inside a write.
bool wait_for_relay(const Database& db, std::string_view relay, Revision revision,
                    const Wait& wait = {});

}  // namespace wakedb
