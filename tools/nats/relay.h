#pragma once

#include <wakedb/database.h>

#include <cstdint>
#include <optional>
#include <string>

#include "nats/connection.h"
#include "nats/retry.h"

namespace wakedb::nats {

struct RelayOptions {
  Address address;
  /// The consumer that holds the log back. While another instance has it, this one stands by.
  std::string name;
  /// Also publishes the log's records, secrets included, to a stream of their own.
  bool replicate = false;
  /// For a stream that has to be created. By default, as many as the other stream has, or else 1.
  std::optional<std::uint64_t> stream_replicas = {};
  /// Where to begin if neither the name nor the streams give a position. By default, the floor.
  std::optional<Revision> after = {};
  std::optional<Revision> to = {};
  Supervision supervision = {};
};

/// Publishes a database's events, each once and in order, until `to` or a stop request. Returns the
/// revision up to which the stream has them all, if it came to know. Throws ErrorCode::trimmed or
/// other_history if the stream cannot be continued without a gap, or without a record in which
/// something has expired or was erased. If a replica was promoted, or may have been, it makes the
/// database a replica and throws other_history.
std::optional<Revision> relay(const Database& database, const RelayOptions& options);

}  // namespace wakedb::nats
