#pragma once

#include <autoscale/providers.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "server_options.h"

namespace wakedb::autoscale {

/// What a server's `srv_admin_state` in HAProxy's `show servers state` amounts to.
Condition condition_of_admin_state(std::uint64_t flags);

/// HAProxy 2.6 or later, through a socket of level `admin`. A load balancer is a backend, and a
/// node is a server in it. Nothing is kept here, so HAProxy may be reloaded at any time.
class HaProxy final : public LoadBalancerProvider {
 public:
  /// The options for new nodes, by backend. Those under the empty name are for all other backends.
  using OptionsByBackend = std::map<std::string, ServerOptions>;

  /// It does not connect yet. Throws std::runtime_error if the path cannot be a socket's.
  HaProxy(std::string socket_path, std::chrono::milliseconds timeout,
          OptionsByBackend options = {});

  void check(const Attachment& attachment) override;
  std::vector<Node> list(const std::string& lb) override;
  void add(const std::string& address, const Attachment& attachment) override;
  void change(const Node& node, std::uint16_t weight, Condition condition) override;
  void remove(const Node& node) override;

  /// Names the process that answers on the socket, so it changes at a reload. Empty if none answers
  /// within a second.
  std::optional<std::string> process() const;

 private:
  const ServerOptions& options_for(const std::string& lb) const;
  void set_condition(const std::string& lb, const std::string& name, Condition condition) const;
  std::string ask(const std::string& command) const;
  void order(const std::string& command, std::string_view success = {}) const;
  /// False if the server is gone, as it is after a reload.
  bool order_if_present(const std::string& command) const;
  void count_connections(std::uint64_t backend_id, std::vector<Node>& nodes) const;

  std::string socket_path_;
  std::chrono::milliseconds timeout_;
  OptionsByBackend options_;
};

}  // namespace wakedb::autoscale
