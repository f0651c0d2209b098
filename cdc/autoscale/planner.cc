#include "autoscale/planner.h"

#include <fmt/format.h>
#include <wakedb/error.h>

#include <algorithm>
#include <map>
#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace wakedb::autoscale {
namespace {

using Nodes = std::span<const Node* const>;

void check_not_negative(std::string_view field, std::int64_t value) {
  if (value >= 0) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("{} is {}, and may not be negative", field, value));
}

void check(const Situation& situation) {
  const Desired& desired = situation.desired;
  check_not_negative("count", desired.count);
  check_not_negative("draining_timeout_s", desired.draining_timeout_s);
  check_not_negative("build_timeout_s", desired.build_timeout_s);
  if (desired.count > max_count) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("count is {}, over the limit of {}", desired.count, max_count));
  }

  std::unordered_set<std::string_view> ids;
  std::unordered_set<std::string_view> addresses;
  for (const Server& server : situation.servers) {
    if (!ids.insert(server.id).second) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("two servers have the id \"{}\"", server.id));
    }
    if (!server.address.empty() && !addresses.insert(server.address).second) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("two servers have the address \"{}\"", server.address));
    }
  }
}

// The difference of two times can overflow a signed integer, but not an unsigned one.
bool expired(std::int64_t since, std::int64_t timeout, std::int64_t now) {
  return now > since && static_cast<std::uint64_t>(now) - static_cast<std::uint64_t>(since) >
                            static_cast<std::uint64_t>(timeout);
}

class Planner {
 public:
  explicit Planner(const Situation& situation) : situation_(situation) {
    for (const Node& node : situation.nodes) {
      if (!node.address.empty()) nodes_by_address_[node.address].push_back(&node);
    }
  }

  std::vector<Step> run() && {
    std::vector<const Server*> capacity;
    std::vector<const Server*> retiring;
    std::vector<const Server*> failed;
    for (const Server& server : situation_.servers) {
      if (has_failed(server, situation_)) {
        failed.push_back(&server);
      } else {
        (server.state == ServerState::draining ? retiring : capacity).push_back(&server);
      }
    }

    const auto count = static_cast<std::size_t>(situation_.desired.count);
    if (capacity.size() < count) steps_.assign(count - capacity.size(), CreateServer{});
    // Newest first. Their places in memory are their order in the input, which breaks ties.
    std::ranges::sort(capacity, std::ranges::greater{},
                      [](const Server* server) { return std::pair(server->created, server); });
    for (; capacity.size() > count; capacity.pop_back()) retiring.push_back(capacity.back());

    for (const Server* server : capacity) attach(*server);
    for (const Server* server : failed) discard(*server);
    for (const Server* server : retiring) retire(*server);
    return std::move(steps_);
  }

 private:
  bool has_drained(const Node& node) const {
    if (node.condition != Condition::draining) return node.condition == Condition::disabled;
    return node.connections == 0 ||
           expired(node.drained_at, situation_.desired.draining_timeout_s, situation_.now);
  }

  Nodes nodes_of(const Server& server) const {
    const auto found = nodes_by_address_.find(server.address);
    return found == nodes_by_address_.end() ? Nodes() : Nodes(found->second);
  }

  void discard(const Server& server) {
    for (const Node* node : nodes_of(server)) steps_.emplace_back(RemoveNode{&server, node});
    steps_.emplace_back(DeleteServer{&server});
  }

  void retire(const Server& server) {
    const Nodes nodes = nodes_of(server);
    if (std::ranges::all_of(nodes, [&](const Node* node) { return has_drained(*node); })) {
      return discard(server);
    }
    if (server.state != ServerState::draining) steps_.emplace_back(MarkDraining{&server});
    for (const Node* node : nodes) {
      if (has_drained(*node)) {
        steps_.emplace_back(RemoveNode{&server, node});
      } else if (node->condition == Condition::enabled) {
        steps_.emplace_back(ChangeNode{&server, node, node->weight, Condition::draining});
      }
    }
  }

  void attach(const Server& server) {
    if (server.state != ServerState::active || server.address.empty()) return;
    std::map<std::pair<std::string_view, std::uint16_t>, const Attachment*> missing;
    for (const Attachment& wanted : server.desired_lbs) missing[{wanted.lb, wanted.port}] = &wanted;

    std::vector<const Node*> unwanted;
    for (const Node* node : nodes_of(server)) {
      const auto found = missing.extract({node->lb, node->port});
      if (!found) {
        unwanted.push_back(node);
        continue;
      }
      const Attachment& wanted = *found.mapped();
      if (node->weight != wanted.weight || node->condition != wanted.condition) {
        steps_.emplace_back(ChangeNode{&server, node, wanted.weight, wanted.condition});
      }
    }
    for (const auto& [place, wanted] : missing) steps_.emplace_back(AddNode{&server, wanted});
    for (const Node* node : unwanted) steps_.emplace_back(RemoveNode{&server, node});
  }

  const Situation& situation_;
  std::unordered_map<std::string_view, std::vector<const Node*>> nodes_by_address_;
  std::vector<Step> steps_;
};

}  // namespace

std::vector<Step> plan(const Situation& situation) {
  check(situation);
  return Planner(situation).run();
}

bool has_failed(const Server& server, const Situation& situation) {
  return server.state == ServerState::error ||
         (server.state == ServerState::build &&
          expired(server.created, situation.desired.build_timeout_s, situation.now));
}

std::size_t creations_in(const std::vector<Step>& steps) {
  return static_cast<std::size_t>(std::ranges::count_if(
      steps, [](const Step& step) { return std::holds_alternative<CreateServer>(step); }));
}

std::string_view to_string(Condition condition) {
  if (condition == Condition::enabled) return "enabled";
  return condition == Condition::draining ? "draining" : "disabled";
}

}  // namespace wakedb::autoscale
