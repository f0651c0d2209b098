#pragma once

#include <wakedb/database.h>

#include <cstdint>

#include "require.h"

/// For the workloads that measure wakedb's log as it is written, before the background packs it.
namespace wakedb::bench {

inline Options without_packing(Options options = {}) {
  options.max_unpacked_bytes = std::uint64_t{1} << 60;
  return options;
}

/// Fails the run unless that much of the log is unpacked. A small disk packs it whatever is asked.
inline void require_unpacked(const Database& database, std::uint64_t bytes) {
  const Stats stats = database.stats();
  require(stats.log_bytes - stats.packed_bytes >= bytes, "the log was packed");
}

}  // namespace wakedb::bench
