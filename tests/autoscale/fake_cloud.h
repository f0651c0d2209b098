#pragma once

#include <autoscale/autoscaler.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace wakedb::autoscale {

/// Servers and load balancers in memory. Like a real load balancer, it refuses to add a node twice
/// or to touch one that is gone.
class FakeCloud {
 public:
  struct Machine {
    std::string group;
    ServerState state = ServerState::active;
    std::string address;
  };

  struct World {
    std::map<std::string, Machine> machines;
    std::map<std::string, Node> nodes;
    /// How many machines were ever made.
    int created = 0;
    /// How many were deleted while they were healthy and in a load balancer.
    int dropped = 0;
    ServerState new_state = ServerState::active;
    std::int64_t connections = 0;
    /// Called before and after each call takes effect. It may throw.
    std::function<void(const World&)> fault;

    /// These leave `fault` out.
    std::string save() const;
    void load(const std::string& text);
  };

  /// The providers must not outlive this object.
  Configuration configuration();

  World world() const;
  void edit(const std::function<void(World&)>& change);

 private:
  class Servers;
  class Balancers;

  void call(const std::function<void(World&)>& effect);

  mutable std::mutex mutex_;
  World world_;
};

}  // namespace wakedb::autoscale
