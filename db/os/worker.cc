#include "os/worker.h"

#include <pthread.h>

#include <csignal>

namespace wakedb::detail {
namespace {

/// Blocks asynchronous signals on this thread, and so on the threads that it starts meanwhile.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t blocked;
    ::sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) ::sigdelset(&blocked, fault);
    ::pthread_sigmask(SIG_BLOCK, &blocked, &previous_);
  }
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

}  // namespace

void pause(Duration length, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, length, [] { return false; });
}

std::jthread start_quiet_thread(std::function<void(std::stop_token)> body) {
  const BlockedSignals blocked;
  return std::jthread(std::move(body));
}

void Worker::wake(bool to_run) noexcept {
  if (requested_.load()) return;
  errors_.attempt(kind_, [this, to_run] {
    const std::lock_guard guard(mutex_);
    if (stopped_) return;
    if (!thread_.joinable()) {
      thread_ = start_quiet_thread([this](const std::stop_token& stop) { run(stop); });
    }
    if (to_run) requested_ = true;
  });
  changed_.notify_one();
}

void Worker::stop() {
  {
    const std::lock_guard guard(mutex_);
    stopped_ = true;
  }
  changed_.notify_one();
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
}

void Worker::run(const std::stop_token& stop) {
  const LockInterruption interruption(stop);
  std::unique_lock guard(mutex_);
  while (true) {
    const Deadline next_period(clock_, {period_, {}});
    while (!stopped_ && !requested_ && !next_period.over()) {
      changed_.wait_for(guard, next_period.slice(std::chrono::hours(1)));
    }
    if (stopped_) return;
    requested_ = false;
    guard.unlock();
    errors_.attempt(kind_, task_);
    guard.lock();
  }
}

}  // namespace wakedb::detail
