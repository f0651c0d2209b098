#pragma once

#include <cstdint>
#include <string>
#include <unordered_set>

#include "autoscale/autoscaler.h"
#include "group_records.h"

namespace wakedb::autoscale {

struct Observation {
  Situation situation;
  /// The ids of the servers that the provider has.
  std::unordered_set<std::string> listed;
  /// A server was found to have failed within a minute of its creation.
  bool early_death = false;
};

/// Asks the providers about a group, and records whatever differs from its rows.
Observation observe(GroupRecords& records, const Configuration& configuration, std::int64_t now);

}  // namespace wakedb::autoscale
