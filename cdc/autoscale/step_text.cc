#include "step_text.h"

#include <fmt/format.h>

namespace wakedb::autoscale {
namespace {

struct Describer {
  const Situation& situation;

  std::string operator()(const CreateServer&) const {
    return describe_creation(1, situation.desired);
  }
  std::string operator()(const DeleteServer& step) const {
    return fmt::format("delete server {}, which {}", step.server->id, fate(*step.server));
  }
  std::string operator()(const MarkDraining& step) const {
    return fmt::format("drain server {}, which {}", step.server->id, fate(*step.server));
  }
  std::string operator()(const AddNode& step) const {
    const Attachment& to = *step.attachment;
    return fmt::format("add server {} to {}, port {}: {}, weight {}", step.server->id, to.lb,
                       to.port, to_string(to.condition), to.weight);
  }
  std::string operator()(const RemoveNode& step) const {
    const Node& node = *step.node;
    return fmt::format("remove server {} from {}, port {}{}", step.server->id, node.lb, node.port,
                       node.connections > 0
                           ? fmt::format(", cutting connections: {}", *node.connections)
                           : std::string());
  }
  std::string operator()(const ChangeNode& step) const {
    return fmt::format("set server {} in {}, port {}: {}, weight {}", step.server->id,
                       step.node->lb, step.node->port, to_string(step.condition), step.weight);
  }

  std::string fate(const Server& server) const {
    if (server.state == ServerState::error) return "has failed";
    if (server.state == ServerState::draining) return "has drained";
    if (has_failed(server, situation)) {
      return fmt::format("was not active after {} s", situation.desired.build_timeout_s);
    }
    return fmt::format("is surplus to a count of {}", situation.desired.count);
  }
};

}  // namespace

std::string describe_creation(std::size_t servers, const Desired& desired) {
  return fmt::format("create {} {} server{} to reach a count of {}", servers, desired.launch_config,
                     servers == 1 ? "" : "s", desired.count);
}

std::string describe(const Step& step, const Situation& situation) {
  return std::visit(Describer{situation}, step);
}

}  // namespace wakedb::autoscale
