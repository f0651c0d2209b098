#pragma once

#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "engines/engine.h"

namespace wakedb::bench {

/// Group commit for an engine that has none, as its users would write it: one thread takes all the
/// updates that are waiting, and commits them as one transaction.
class CommitQueue {
 public:
  explicit CommitQueue(Engine& engine);

  /// Returns once the update is committed. Any thread may call it, each for rows of its own.
  void update(const Update& update);

 private:
  struct Group {
    std::vector<Update> updates;
    std::promise<void> outcome;
    std::shared_future<void> committed = outcome.get_future();
  };

  void commit_groups(const std::stop_token& stop);

  Engine& engine_;
  std::mutex mutex_;
  std::condition_variable_any has_updates_;
  Group waiting_;
  std::jthread committer_;
};

}  // namespace wakedb::bench
