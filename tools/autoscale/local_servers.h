#pragma once

#include <autoscale/providers.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace wakedb::autoscale {

/// How to start one kind of server.
struct Launch {
  /// The first is a path. In the others, {address}, {port}, {group} and {id} are replaced.
  std::vector<std::string> words;
  std::uint16_t port = 0;
};

/// Servers as processes of this machine, each at a loopback address of its own. All that it knows
/// is in a directory: GROUP/ID@ADDRESS@PORT is a DetachedProcess's file, and GROUP/ID.log its
/// output. The log of a server that failed is kept as GROUP/last-failure.txt.
class LocalServers final : public ServerProvider {
 public:
  /// The directory is made along with the first server.
  LocalServers(std::string directory, std::map<std::string, Launch> launches,
               std::chrono::milliseconds stop_timeout)
      : directory_(std::move(directory)),
        launches_(std::move(launches)),
        stop_timeout_(stop_timeout) {}

  void check(const std::string& launch_config) override;
  std::vector<std::string> groups() override;
  std::vector<ServerReport> list(const std::string& group) override;
  void create(const std::string& group, const std::string& id,
              const std::string& launch_config) override;
  void remove(const std::string& group, const std::string& id) override;

 private:
  struct Entry {
    std::string path;
    std::string id;
    std::string address;
    std::uint16_t port;
  };

  std::vector<Entry> entries(const std::string& group) const;
  Entry reserve(const std::string& group, const std::string& id, std::uint16_t port);
  bool is_ready(const Entry& entry);
  std::string log_path(const std::string& group, const std::string& id) const;

  std::string directory_;
  std::map<std::string, Launch> launches_;
  std::chrono::milliseconds stop_timeout_;

  std::mutex mutex_;
  // The paths of those that have accepted a connection, which are then spared further probes.
  std::set<std::string> ready_;
};

}  // namespace wakedb::autoscale
