#pragma once

#include <cstdint>
#include <vector>

#include "autoscale.wakedb.h"
#include "autoscale/planner.h"

namespace wakedb::autoscale {

// Conversions between rows and the planner's values.

std::vector<Attachment> attachments_of(const rows::Group& group);

ServerState state_of(rows::Phase phase);

/// The row's form of `node`. It has been draining since `server` first showed it so, or else `now`.
rows::Node node_row(const rows::Server& server, const Node& node, std::int64_t now);

/// Puts a server's nodes in the one order in which they are stored.
void sort_nodes(rows::Server& server);

}  // namespace wakedb::autoscale
