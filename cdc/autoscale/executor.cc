#include "executor.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <type_traits>

#include "row_forms.h"
#include "step_text.h"

namespace wakedb::autoscale {
namespace {

using rows::Phase;

// Random, so that a database restored from a backup does not repeat an id that is in use.
std::string new_id(std::string_view group, std::random_device& random) {
  return fmt::format("{:.50}-{:08x}{:04x}", group, random(), random() & 0xffff);
}

rows::Server without_node(rows::Server server, const Node& node) {
  std::erase_if(server.nodes,
                [&](const rows::Node& row) { return row.lb == node.lb && row.port == node.port; });
  return server;
}

rows::Server with_node(const rows::Server& server, const Node& node, std::int64_t now) {
  rows::Server result = without_node(server, node);
  result.nodes.push_back(node_row(server, node, now));
  sort_nodes(result);
  return result;
}

}  // namespace

std::vector<const rows::Server*> servers_to_launch(const GroupRecords& records,
                                                   const std::vector<Step>& steps) {
  std::unordered_set<std::string_view> doomed;
  for (const Step& step : steps) {
    if (const auto* deletion = std::get_if<DeleteServer>(&step)) {
      doomed.insert(deletion->server->id);
    }
  }
  std::vector<const rows::Server*> servers = records.servers();
  std::erase_if(servers, [&](const rows::Server* server) {
    return server->state != Phase::creating || doomed.contains(server->id);
  });
  return servers;
}

bool Executor::execute(const Observation& seen, const std::vector<Step>& steps) {
  acted_ = false;
  if (const std::size_t count = creations_in(steps); count > 0) {
    record_new_servers(count, seen.situation);
  }
  launch_servers(steps);
  for (const Step& step : steps) {
    std::visit(
        [&]<typename Kind>(const Kind& kind) {
          if constexpr (!std::is_same_v<Kind, CreateServer>) {
            const std::string reason = describe(step, seen.situation);
            attempt(kind.server->id, reason, [&] { perform(kind, seen, reason); });
          }
        },
        step);
  }
  return acted_;
}

void Executor::record_new_servers(std::size_t count, const Situation& situation) {
  std::random_device random;
  std::vector<rows::Server> servers(count);
  for (rows::Server& server : servers) {
    server = {.group = records_.name(),
              .id = new_id(records_.name(), random),
              .state = Phase::creating,
              .launch_config = situation.desired.launch_config,
              .created = situation.now};
  }
  records_.insert(servers, "CreateServers", describe_creation(count, situation.desired));
}

void Executor::launch_servers(const std::vector<Step>& steps) {
  for (const rows::Server* server : servers_to_launch(records_, steps)) {
    if (!launched_.insert(server->id).second) continue;
    attempt(server->id, "create server " + server->id, [&] {
      acted_ = true;
      configuration_.servers->create(server->group, server->id, server->launch_config);
    });
  }
}

void Executor::attempt(const std::string& id, const std::string& what,
                       const std::function<void()>& action) {
  if (failed_.contains(id)) return;
  if (stop_.stop_requested()) {
    if (!failure_) failure_ = "stopped before it could " + what;
    return;
  }
  try {
    action();
  } catch (const std::exception& error) {
    failed_.insert(id);
    if (!failure_) failure_ = fmt::format("could not {}: {}", what, error.what());
  }
}

void Executor::perform(const DeleteServer& step, const Observation& seen,
                       const std::string& reason) {
  const std::string& id = step.server->id;
  record_phase(id, Phase::deleting, "DeleteServer", reason);
  // Even one that is not listed: an interrupted creation may have left a part of it.
  if (!removed_.contains(id)) {
    configuration_.servers->remove(records_.name(), id);
    removed_.insert(id);
    acted_ = true;
  }
  if (seen.listed.contains(id)) return;
  records_.erase(id, "ForgetServer", fmt::format("server {} is deleted", id));
  acted_ = true;
}

void Executor::perform(const MarkDraining& step, const Observation&, const std::string& reason) {
  record_phase(step.server->id, Phase::draining, "DrainServer", reason);
}

void Executor::perform(const AddNode& step, const Observation& seen, const std::string& reason) {
  const Attachment& to = *step.attachment;
  configuration_.balancers->add(step.server->address, to);
  const Node node{.lb = to.lb, .port = to.port, .weight = to.weight, .condition = to.condition};
  records_.update(with_node(records_.server(step.server->id), node, seen.situation.now), "AddNode",
                  reason);
  acted_ = true;
}

void Executor::perform(const RemoveNode& step, const Observation&, const std::string& reason) {
  configuration_.balancers->remove(*step.node);
  records_.update(without_node(records_.server(step.server->id), *step.node), "RemoveNode", reason);
  acted_ = true;
}

void Executor::perform(const ChangeNode& step, const Observation& seen, const std::string& reason) {
  configuration_.balancers->change(*step.node, step.weight, step.condition);
  Node node = *step.node;
  node.weight = step.weight;
  node.condition = step.condition;
  records_.update(with_node(records_.server(step.server->id), node, seen.situation.now),
                  "ChangeNode", reason);
  acted_ = true;
}

void Executor::record_phase(const std::string& id, Phase phase, const char* type,
                            const std::string& reason) {
  rows::Server server = records_.server(id);
  server.state = phase;
  records_.update(server, type, reason);
}

}  // namespace wakedb::autoscale
