#include "row_forms.h"

#include <algorithm>
#include <tuple>

namespace wakedb::autoscale {

static_assert(static_cast<int>(Condition::enabled) == static_cast<int>(rows::Condition::enabled) &&
              static_cast<int>(Condition::disabled) == static_cast<int>(rows::Condition::disabled));

std::vector<Attachment> attachments_of(const rows::Group& group) {
  std::vector<Attachment> attachments;
  if (!group.load_balancers) return attachments;
  for (const rows::Attachment& row : *group.load_balancers) {
    attachments.push_back({row.lb, row.port, row.weight, static_cast<Condition>(row.condition)});
  }
  return attachments;
}

ServerState state_of(rows::Phase phase) {
  switch (phase) {
    case rows::Phase::creating:
    case rows::Phase::build:
      return ServerState::build;
    case rows::Phase::active:
      return ServerState::active;
    case rows::Phase::draining:
      return ServerState::draining;
    default:
      return ServerState::error;
  }
}

rows::Node node_row(const rows::Server& server, const Node& node, std::int64_t now) {
  rows::Node row{.lb = node.lb,
                 .port = node.port,
                 .weight = node.weight,
                 .condition = static_cast<rows::Condition>(node.condition)};
  if (node.condition != Condition::draining) return row;
  const auto known = std::ranges::find_if(server.nodes, [&](const rows::Node& other) {
    return other.lb == row.lb && other.port == row.port && other.condition == row.condition;
  });
  row.drained_at = known == server.nodes.end() ? now : known->drained_at;
  return row;
}

void sort_nodes(rows::Server& server) {
  std::ranges::sort(server.nodes, {}, [](const rows::Node& node) {
    return std::tie(node.lb, node.port, node.weight, node.condition);
  });
}

}  // namespace wakedb::autoscale
