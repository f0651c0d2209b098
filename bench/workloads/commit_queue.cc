#include "workloads/commit_queue.h"

#include <utility>

namespace wakedb::bench {

CommitQueue::CommitQueue(Engine& engine)
    : engine_(engine), committer_([this](const std::stop_token& stop) { commit_groups(stop); }) {}

void CommitQueue::update(const Update& update) {
  std::unique_lock lock(mutex_);
  waiting_.updates.push_back(update);
  const std::shared_future<void> committed = waiting_.committed;
  lock.unlock();
  has_updates_.notify_one();
  committed.get();
}

void CommitQueue::commit_groups(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_updates_.wait(lock, stop, [this] { return !waiting_.updates.empty(); })) {
    Group group = std::exchange(waiting_, Group());
    lock.unlock();
    try {
      engine_.update(group.updates);
      group.outcome.set_value();
    } catch (const std::exception&) {
      group.outcome.set_exception(std::current_exception());
    }
    lock.lock();
  }
}

}  // namespace wakedb::bench
