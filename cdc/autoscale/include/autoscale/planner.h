#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace wakedb::autoscale {

/// The most servers that a group may ask for. It bounds the size of a plan.
inline constexpr std::int64_t max_count = 1'000'000;

enum class ServerState { active, build, draining, error };
enum class Condition { enabled, draining, disabled };

/// The enumerator's name.
std::string_view to_string(Condition condition);

struct Desired {
  std::string launch_config = {};
  std::int64_t count = 0;
  std::int64_t draining_timeout_s = 0;
  std::int64_t build_timeout_s = 0;
};

/// How a server should appear in a load balancer.
struct Attachment {
  std::string lb = {};
  std::uint16_t port = 0;
  std::uint16_t weight = 1;
  Condition condition = Condition::enabled;
};

struct Server {
  std::string id = {};
  ServerState state = ServerState::active;
  std::int64_t created = 0;
  /// Empty if it has none yet.
  std::string address = {};
  /// Among entries with one `lb` and `port`, the last wins.
  std::vector<Attachment> desired_lbs = {};
};

/// An entry in a load balancer. It belongs to the server that has its address, if any does.
struct Node {
  std::string lb = {};
  std::string id = {};
  std::string address = {};
  std::uint16_t port = 0;
  std::uint16_t weight = 1;
  Condition condition = Condition::enabled;
  std::int64_t drained_at = 0;
  /// Empty if it is not known.
  std::optional<std::int64_t> connections = {};
};

/// All that a plan depends on. Times are seconds.
struct Situation {
  Desired desired = {};
  std::int64_t now = 0;
  /// Of two that were created at one time, the earlier here is the older.
  std::vector<Server> servers = {};
  std::vector<Node> nodes = {};
};

// Steps point into the Situation, and live as long as it stays unchanged.

struct CreateServer {};
struct DeleteServer {
  const Server* server;
};
/// Makes the server `draining` in later situations.
struct MarkDraining {
  const Server* server;
};
struct AddNode {
  const Server* server;
  const Attachment* attachment;
};
struct RemoveNode {
  const Server* server;
  const Node* node;
};
struct ChangeNode {
  const Server* server;
  const Node* node;
  std::uint16_t weight;
  Condition condition;
};

using Step =
    std::variant<CreateServer, DeleteServer, MarkDraining, AddNode, RemoveNode, ChangeNode>;

/// The steps that bring a group nearer to what is desired, in an order that is safe to follow:
/// capacity is added before any is taken away, a server is marked before its nodes are drained,
/// and its nodes are removed before it is deleted.
///
/// It takes O(n log n) time in servers plus nodes, and any thread may call it. A negative count or
/// timeout, or two servers with one id or address, throws ErrorCode::invalid_argument, and a count
/// over max_count ErrorCode::limit_exceeded.
std::vector<Step> plan(const Situation& situation);
std::vector<Step> plan(const Situation&&) = delete;

/// It is in `error`, or has been in `build` for longer than the timeout.
bool has_failed(const Server& server, const Situation& situation);

std::size_t creations_in(const std::vector<Step>& steps);

}  // namespace wakedb::autoscale
