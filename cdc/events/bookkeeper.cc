#include "events/bookkeeper.h"

#include <wakedb/detail/threads.h>

#include <utility>

namespace wakedb::detail {
namespace {

constexpr Duration rest_between_stores = std::chrono::milliseconds(20);

}  // namespace

Bookkeeper::Bookkeeper(const Clock& clock, std::function<void()> store)
    : clock_(clock),
      store_(std::move(store)),
      thread_(start_quiet_thread([this](const std::stop_token&) { run(); })) {}

void Bookkeeper::request() {
  if (requested_.exchange(true)) return;
  const std::lock_guard lock(mutex_);
  changed_.notify_one();
}

void Bookkeeper::hurry() {
  const std::lock_guard lock(mutex_);
  requested_ = true;
  hurried_ = true;
  changed_.notify_one();
}

void Bookkeeper::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    changed_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
}

void Bookkeeper::run() {
  const LockInterruption interruption(interruption_.get_token());
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopped_ || requested_; });
    if (stopped_) return;
    requested_ = false;
    hurried_ = false;
    lock.unlock();
    store_();
    lock.lock();
    // One sleep, and no deadline: a clock that stands still must not stop the storing.
    changed_.wait_for(lock, clock_.real_wait(rest_between_stores),
                      [&] { return stopped_ || hurried_; });
  }
}

}  // namespace wakedb::detail
