#include "fake_cloud.h"

#include <algorithm>
#include <sstream>

namespace wakedb::autoscale {

class FakeCloud::Servers final : public ServerProvider {
 public:
  explicit Servers(FakeCloud& cloud) : cloud_(cloud) {}

  std::vector<std::string> groups() override {
    std::vector<std::string> names;
    cloud_.call([&](const World& world) {
      for (const auto& [id, machine] : world.machines) names.push_back(machine.group);
    });
    return names;
  }

  std::vector<ServerReport> list(const std::string& group) override {
    std::vector<ServerReport> reports;
    cloud_.call([&](const World& world) {
      for (const auto& [id, machine] : world.machines) {
        if (machine.group == group) reports.push_back({id, machine.state, machine.address});
      }
    });
    return reports;
  }

  void create(const std::string& group, const std::string& id, const std::string&) override {
    cloud_.call([&](World& world) {
      if (world.machines.contains(id)) return;
      world.machines[id] = {group, world.new_state, "10.0.0." + std::to_string(++world.created)};
    });
  }

  void remove(const std::string&, const std::string& id) override {
    cloud_.call([&](World& world) {
      const auto machine = world.machines.extract(id);
      if (!machine || machine.mapped().state != ServerState::active) return;
      world.dropped += std::ranges::any_of(world.nodes, [&](const auto& entry) {
        return entry.second.address == machine.mapped().address;
      });
    });
  }

 private:
  FakeCloud& cloud_;
};

class FakeCloud::Balancers final : public LoadBalancerProvider {
 public:
  explicit Balancers(FakeCloud& cloud) : cloud_(cloud) {}

  std::vector<Node> list(const std::string& lb) override {
    std::vector<Node> nodes;
    cloud_.call([&](const World& world) {
      for (const auto& [id, node] : world.nodes) {
        if (node.lb == lb) nodes.emplace_back(node).connections = world.connections;
      }
    });
    return nodes;
  }

  void add(const std::string& address, const Attachment& to) override {
    const std::string id = to.lb + "/" + address + ":" + std::to_string(to.port);
    cloud_.call([&](World& world) {
      const Node node{to.lb, id, address, to.port, to.weight, to.condition};
      if (!world.nodes.emplace(id, node).second) throw std::runtime_error("it exists");
    });
  }

  void change(const Node& node, std::uint16_t weight, Condition condition) override {
    cloud_.call([&](World& world) {
      world.nodes.at(node.id).weight = weight;
      world.nodes.at(node.id).condition = condition;
    });
  }

  void remove(const Node& node) override {
    cloud_.call([&](World& world) {
      if (world.nodes.erase(node.id) == 0) throw std::runtime_error("no such node");
    });
  }

 private:
  FakeCloud& cloud_;
};

std::string FakeCloud::World::save() const {
  std::ostringstream out;
  out << created << ' ' << dropped << '\n';
  for (const auto& [id, machine] : machines) {
    out << "machine " << id << ' ' << machine.address << ' ' << static_cast<int>(machine.state)
        << ' ' << machine.group << '\n';
  }
  for (const auto& [id, node] : nodes) {
    out << "node " << id << ' ' << node.address << ' ' << static_cast<int>(node.condition) << ' '
        << node.lb << ' ' << node.port << ' ' << node.weight << '\n';
  }
  return out.str();
}

void FakeCloud::World::load(const std::string& text) {
  std::istringstream in(text);
  in >> created >> dropped;
  machines.clear();
  nodes.clear();
  int state = 0;
  for (std::string kind, id, address, owner; in >> kind >> id >> address >> state >> owner;) {
    if (kind == "machine") {
      machines[id] = {owner, static_cast<ServerState>(state), address};
    } else {
      Node& node = nodes[id] = {owner, id, address, 0, 0, static_cast<Condition>(state)};
      in >> node.port >> node.weight;
    }
  }
}

Configuration FakeCloud::configuration() {
  return {.servers = std::make_shared<Servers>(*this),
          .balancers = std::make_shared<Balancers>(*this)};
}

FakeCloud::World FakeCloud::world() const {
  const std::lock_guard lock(mutex_);
  return world_;
}

void FakeCloud::edit(const std::function<void(World&)>& change) {
  const std::lock_guard lock(mutex_);
  change(world_);
}

void FakeCloud::call(const std::function<void(World&)>& effect) {
  const std::lock_guard lock(mutex_);
  if (world_.fault) world_.fault(world_);
  effect(world_);
  if (world_.fault) world_.fault(world_);
}

}  // namespace wakedb::autoscale
