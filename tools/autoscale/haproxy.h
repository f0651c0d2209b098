#pragma once

#include <autoscale/providers.h>

#include <chrono>
#include <string>

namespace wakedb::autoscale {

/// HAProxy 2.6 or later, through a socket of level `admin`. A load balancer is a backend, and a
/// node is a server in it. Nothing is kept here, so HAProxy may be reloaded at any time.
class HaProxy final : public LoadBalancerProvider {
 public:
  /// It does not connect yet. Throws std::runtime_error if the path cannot be a socket's.
  HaProxy(std::string socket_path, std::chrono::milliseconds timeout);

  void check(const Attachment& attachment) override;
  std::vector<Node> list(const std::string& lb) override;
  void add(const std::string& address, const Attachment& attachment) override;
  void change(const Node& node, std::uint16_t weight, Condition condition) override;
  void remove(const Node& node) override;

 private:
  std::string ask(const std::string& command) const;
  void order(const std::string& command, std::string_view success = {}) const;
  /// False if the server is gone, as it is after a reload.
  bool order_if_present(const std::string& command) const;
  void count_connections(std::uint64_t backend_id, std::vector<Node>& nodes) const;

  std::string socket_path_;
  std::chrono::milliseconds timeout_;
};

}  // namespace wakedb::autoscale
