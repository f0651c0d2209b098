#pragma once

#include <autoscale/providers.h>
#include <wakedb/database.h>
#include <wakedb/reconciler.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace wakedb::autoscale {

/// Its name in `wakedb consumers`, and the actor of its transactions.
inline constexpr std::string_view consumer_name = "autoscale";

/// The schema of autoscale.fbs.
Schema schema();

/// All that can change while an Autoscaler runs.
struct Configuration {
  /// Required.
  std::shared_ptr<ServerProvider> servers = {};
  /// Without one, a group that uses a load balancer is refused.
  std::shared_ptr<LoadBalancerProvider> balancers = {};
  /// A group with a higher count is refused, so that a slip of the finger starts nothing.
  std::int64_t max_servers = 100;
  /// How often to look for outside change. A group with a server on its way in or out is looked at
  /// ten times as often.
  Duration poll = std::chrono::seconds(5);
};

struct AutoscalerOptions {
  /// Only logs each group's next steps. It changes neither the database, which may be read-only,
  /// nor anything through the providers.
  bool dry_run = false;
  /// Told of each transaction and failure, from several threads at once.
  std::function<void(const std::string& line)> log = {};
  /// How many groups it works on at once.
  unsigned workers = 4;
  Backoff backoff = {.first = std::chrono::milliseconds(100), .longest = std::chrono::seconds(15)};
};

/// Keeps each group's servers and their load balancer entries in line with its row, on threads of
/// its own. A group's key in the reconciler is its name. Any thread may call it.
class Autoscaler {
 public:
  /// `db` must have been opened with schema(). Throws as configure() and Reconciler do.
  Autoscaler(const Database& db, Configuration configuration, AutoscalerOptions options = {});
  /// Stops it, but cannot report an error: call stop() first.
  ~Autoscaler();
  Autoscaler(const Autoscaler&) = delete;
  Autoscaler& operator=(const Autoscaler&) = delete;

  /// Replaces the configuration, and looks at every group again, including those that it refused.
  /// Throws ErrorCode::invalid_argument, and keeps the old one, without `servers` or a `poll`.
  void configure(Configuration configuration);

  /// For waiting, and for failures.
  const Reconciler& reconciler() const { return reconciler_; }
  /// Whether the last look at any group, failing ones aside, left a server on its way in or out.
  bool busy() const;

  /// Lets each running step finish, and starts no other. The servers stay as they are.
  void stop();

 private:
  class Groups;

  std::unique_ptr<Groups> groups_;
  Reconciler reconciler_;
};

}  // namespace wakedb::autoscale
