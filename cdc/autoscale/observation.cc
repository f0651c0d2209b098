#include "observation.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "row_forms.h"

namespace wakedb::autoscale {
namespace {

using rows::Phase;

constexpr std::int64_t infancy_s = 60;

std::map<std::string, ServerReport> list_servers(ServerProvider& provider,
                                                 const std::string& group) {
  std::map<std::string, ServerReport> reports;
  for (const ServerReport& report : provider.list(group)) {
    if (!is_plain_name(report.id) || !(report.address.empty() || is_ip_address(report.address))) {
      throw std::runtime_error(
          fmt::format("the provider lists \"{:.120}\" at \"{:.120}\", but an id must be {}, and an "
                      "address an IP address",
                      report.id, report.address, plain_name_rule));
    }
    reports[report.id] = {report.id, report.state, normal_address(report.address)};
  }
  return reports;
}

// Brings `server` up to date with the provider's report, if there is one, and says what is new.
std::string follow_report(rows::Server& server, const ServerReport* report) {
  const auto fail = [&](const char* how) {
    server.state = Phase::error;
    return how;
  };
  if (server.state == Phase::deleting || server.state == Phase::error) return {};
  if (!report) return server.state == Phase::creating ? "" : fail("is gone");

  if (server.address.empty()) server.address = report->address;
  if (report->state == ServerState::error) return fail("has failed");
  // The row keeps the old address, by which its nodes are found and removed.
  if (!report->address.empty() && report->address != normal_address(server.address)) {
    return fail("has changed its address");
  }
  // An active server stays so: as `build`, it would at once be past its timeout.
  if (server.state == Phase::creating || server.state == Phase::build) {
    server.state = report->state == ServerState::active ? Phase::active : Phase::build;
  }
  return fmt::format("is {}{}{}",
                     server.state == Phase::build ? "building" : to_string(server.state),
                     server.address.empty() ? "" : " at ", server.address);
}

std::vector<const rows::Server*> addressed_first(const GroupRecords& records) {
  std::vector<const rows::Server*> servers;
  for (const bool without_address : {false, true}) {
    for (const rows::Server* server : records.servers()) {
      if (server->address.empty() == without_address) servers.push_back(server);
    }
  }
  return servers;
}

void observe_servers(GroupRecords& records, ServerProvider& provider, Observation& seen) {
  const std::int64_t now = seen.situation.now;
  const auto reports = list_servers(provider, records.name());
  for (const auto& [id, report] : reports) {
    seen.listed.insert(id);
    if (records.has_server(id)) continue;
    records.insert({{.group = records.name(),
                     .id = id,
                     .state = Phase::draining,
                     .created = now,
                     .address = report.address}},
                   "DrainServer", fmt::format("retire server {}, which had no row", id));
  }

  // Of two live servers at one address, the one that had it first keeps it.
  std::unordered_map<std::string, std::string> holders;
  for (const rows::Server* stored : addressed_first(records)) {
    rows::Server server = *stored;
    const auto report = reports.find(server.id);
    std::string news = follow_report(server, report == reports.end() ? nullptr : &report->second);
    if (!server.address.empty() && state_of(server.state) != ServerState::error) {
      const auto [holder, is_first] = holders.emplace(normal_address(server.address), server.id);
      if (!is_first) {
        server.state = Phase::error;
        server.address.clear();
        news = "has the address of server " + holder->second;
      }
    }
    const bool was_capacity = state_of(stored->state) <= ServerState::build;
    if (was_capacity && server.state == Phase::error && server.created > now - infancy_s) {
      seen.early_death = true;
    }
    records.update(server, "ObserveServer", fmt::format("server {} {}", server.id, news));
  }
}

std::vector<Server> planner_servers(const GroupRecords& records,
                                    const std::vector<Attachment>& attachments) {
  std::vector<Server> servers;
  std::unordered_set<std::string> taken;
  for (const rows::Server* row : records.servers()) {
    servers.push_back(
        {row->id, state_of(row->state), row->created, normal_address(row->address), attachments});
    if (servers.back().state != ServerState::error) taken.insert(servers.back().address);
  }
  // A provider may give a failed server's address to another, which then owns the nodes.
  for (Server& server : servers) {
    if (server.state == ServerState::error && !taken.insert(server.address).second) {
      server.address.clear();
    }
  }
  return servers;
}

// A load balancer that is reloaded forgets its nodes while their requests go on. So a retiring
// server's node that has vanished is draining, with unknown connections, until its timeout.
void add_vanished_nodes(const rows::Server& server, const std::string& address,
                        const Situation& situation, std::vector<Node>& nodes) {
  if (server.state != Phase::draining) return;
  for (const rows::Node& row : server.nodes) {
    const bool listed = std::ranges::any_of(
        nodes, [&](const Node& node) { return node.lb == row.lb && node.port == row.port; });
    const bool drained = row.condition == rows::Condition::draining
                             ? row.drained_at < situation.now - situation.desired.draining_timeout_s
                             : row.condition == rows::Condition::disabled;
    if (listed || drained) continue;
    nodes.push_back({.lb = row.lb,
                     .address = address,
                     .port = row.port,
                     .weight = row.weight,
                     .condition = Condition::draining});
  }
}

void observe_nodes(GroupRecords& records, LoadBalancerProvider* provider,
                   const std::set<std::string>& balancers, Situation& situation) {
  std::unordered_map<std::string, std::vector<Node>> by_address;
  for (const std::string& lb : balancers) {
    for (Node& node : provider->list(lb)) {
      node.address = normal_address(node.address);
      by_address[node.address].push_back(node);
    }
  }
  by_address.erase("");

  for (const Server& server : situation.servers) {
    const rows::Server& stored = records.server(server.id);
    rows::Server row = stored;
    row.nodes.clear();
    std::vector<Node> nodes = std::exchange(by_address[server.address], {});
    add_vanished_nodes(stored, server.address, situation, nodes);
    for (Node& node : nodes) {
      row.nodes.push_back(node_row(stored, node, situation.now));
      node.drained_at = row.nodes.back().drained_at;
      situation.nodes.push_back(std::move(node));
    }
    sort_nodes(row);
    records.update(row, "ObserveNodes",
                   fmt::format("the nodes of server {} were not as recorded", server.id));
  }
}

// A load balancer is recorded before it gets a node, and until it has none.
void record_fleet(GroupRecords& records, std::set<std::string> balancers,
                  const Situation& situation) {
  if (!records.group() && situation.servers.empty()) {
    return records.save_fleet(std::nullopt, "the group is deleted, and its last server is gone");
  }
  for (const Node& node : situation.nodes) balancers.insert(node.lb);
  records.save_fleet(rows::Fleet{.group = records.name(),
                                 .draining_timeout_s = static_cast<std::uint32_t>(
                                     situation.desired.draining_timeout_s),
                                 .load_balancers = {balancers.begin(), balancers.end()}},
                     "keep what it takes to clean up after the group");
}

Desired desired_of(const GroupRecords& records) {
  if (const auto& group = records.group()) {
    return {group->launch_config.value_or(""), group->count, group->draining_timeout_s,
            group->build_timeout_s};
  }
  return {.draining_timeout_s = records.fleet() ? records.fleet()->draining_timeout_s : 0,
          .build_timeout_s = std::numeric_limits<std::uint32_t>::max()};
}

}  // namespace

Observation observe(GroupRecords& records, const Configuration& configuration, std::int64_t now) {
  Observation seen{.situation = {.desired = desired_of(records), .now = now}, .listed = {}};
  const auto attachments =
      records.group() ? attachments_of(*records.group()) : std::vector<Attachment>();
  observe_servers(records, *configuration.servers, seen);
  seen.situation.servers = planner_servers(records, attachments);

  std::set<std::string> wanted;
  for (const Attachment& attachment : attachments) wanted.insert(attachment.lb);
  std::set<std::string> used = wanted;
  if (const auto& fleet = records.fleet()) {
    used.insert(fleet->load_balancers.begin(), fleet->load_balancers.end());
  }
  observe_nodes(records, configuration.balancers.get(), used, seen.situation);
  record_fleet(records, std::move(wanted), seen.situation);
  return seen;
}

}  // namespace wakedb::autoscale
