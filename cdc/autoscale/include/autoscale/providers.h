#pragma once

#include <autoscale/planner.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb::autoscale {

// Providers are called from several threads at once, though never twice at once for one group.
// A call fails by throwing, which it may do after it has taken effect, and is then tried again.
// Every group, id, launch config and load balancer that they are given is_plain_name(), and every
// address is_ip_address().

/// What a group asks for cannot be done, so trying again is of no use until its row or the settings
/// change.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline constexpr std::string_view plain_name_rule =
    "1 to 100 ASCII letters, digits, _, - and ., beginning with a letter or digit";

/// Such a name is one word to any command, is not an option, and is no path to another directory.
bool is_plain_name(std::string_view text);
/// A numeric IPv4 or IPv6 address.
bool is_ip_address(const std::string& text);
/// The one spelling that an IP address is compared by. Any other text comes back as it is.
std::string normal_address(const std::string& text);

struct ServerReport {
  std::string id = {};
  /// `build`, `active` or `error`.
  ServerState state = ServerState::build;
  /// Empty if it has none yet.
  std::string address = {};
};

class ServerProvider {
 public:
  virtual ~ServerProvider() = default;

  /// Throws Refusal if it cannot make servers of this kind.
  virtual void check(const std::string& /*launch_config*/) {}
  /// Every group that has a server.
  virtual std::vector<std::string> groups() = 0;
  /// Once it has listed a server, leaving it out means that it is gone.
  virtual std::vector<ServerReport> list(const std::string& group) = 0;
  /// Starts a server, unless one has this id. It is repeated until list() shows the server.
  virtual void create(const std::string& group, const std::string& id,
                      const std::string& launch_config) = 0;
  /// Ends a server, if there is one. It is repeated until list() no longer shows the server.
  virtual void remove(const std::string& group, const std::string& id) = 0;
};

class LoadBalancerProvider {
 public:
  virtual ~LoadBalancerProvider() = default;

  /// Throws Refusal if no node could be like this.
  virtual void check(const Attachment& /*attachment*/) {}
  /// Empty if there is no such load balancer. `drained_at` is ignored: the database keeps it.
  virtual std::vector<Node> list(const std::string& lb) = 0;
  virtual void add(const std::string& address, const Attachment& attachment) = 0;
  virtual void change(const Node& node, std::uint16_t weight, Condition condition) = 0;
  /// Removes it at once, whatever connections it has.
  virtual void remove(const Node& node) = 0;
};

}  // namespace wakedb::autoscale
