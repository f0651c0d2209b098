#include "handles/errand.h"

#include <wakedb/detail/services.h>
#include <wakedb/detail/threads.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <utility>

#include "handles/errors.h"

namespace wakedb::c {
namespace {

[[noreturn]] void leave_unfinished() {
  throw Refusal(WAKEDB_UNFINISHED,
                "the wait ended, but the work goes on; repeat the call to learn how it ends");
}

}  // namespace

struct Runners::Shared {
  void serve() {
    constexpr std::chrono::seconds longest_idle(1);
    std::unique_lock lock(mutex);
    while (!waiting.empty()) {
      std::function<void()> work = std::move(waiting.front());
      waiting.pop_front();
      lock.unlock();
      std::exchange(work, nullptr)();
      lock.lock();
      ++idle;
      changed.wait_for(lock, longest_idle, [this] { return !waiting.empty() || has_ended; });
      --idle;
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> waiting;
  std::size_t idle = 0;
  bool has_ended = false;
};

Runners::Runners() : shared_(std::make_shared<Shared>()) {}

Runners::~Runners() {
  const std::lock_guard lock(shared_->mutex);
  shared_->has_ended = true;
  shared_->changed.notify_all();
}

void Runners::start(std::function<void()> work) {
  std::unique_lock lock(shared_->mutex);
  if (shared_->idle <= shared_->waiting.size()) {
    detail::start_quiet_thread([shared = shared_](const std::stop_token&) {
      shared->serve();
    }).detach();
  }
  shared_->waiting.push_back(std::move(work));
  lock.unlock();
  shared_->changed.notify_one();
}

struct Errand::Outcome {
  void reach() {
    std::exception_ptr caught;
    try {
      work();
    } catch (...) {
      caught = std::current_exception();
    }
    // What the work holds goes first, so that a handle which the caller then frees ends at once.
    work = nullptr;
    std::unique_lock lock(mutex);
    failure = std::move(caught);
    is_reached = true;
    lock.unlock();
    reached.notify_all();
  }

  /// False if the deadline comes first.
  bool await(const Deadline& deadline) {
    std::unique_lock lock(mutex);
    while (!reached.wait_for(lock, deadline.stop(), deadline.slice(std::chrono::hours(1)),
                             [this] { return is_reached; })) {
      if (deadline.over()) return false;
    }
    return true;
  }

  std::function<void()> work;
  std::mutex mutex;
  std::condition_variable_any reached;
  std::exception_ptr failure;
  bool is_reached = false;
};

void Errand::run(Runners& runners, const Deadline& deadline, std::function<void()> work) {
  if (deadline.endless()) {
    work();
    return;
  }
  auto outcome = std::make_shared<Outcome>();
  outcome->work = detail::for_another_thread(std::exchange(work, nullptr));
  runners.start([outcome] { outcome->reach(); });
  if (!outcome->await(deadline)) {
    const std::lock_guard lock(mutex_);
    unfinished_ = std::move(outcome);
    leave_unfinished();
  }
  if (outcome->failure) std::rethrow_exception(std::exchange(outcome->failure, nullptr));
}

bool Errand::was_left_unfinished() {
  const std::lock_guard lock(mutex_);
  return unfinished_ != nullptr;
}

void Errand::forget() {
  const std::lock_guard lock(mutex_);
  unfinished_ = nullptr;
}

void Errand::resume(const Deadline& deadline) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Outcome> outcome = unfinished_;
  lock.unlock();
  if (!outcome) return;
  if (!outcome->await(deadline)) leave_unfinished();
  if (outcome->failure) std::rethrow_exception(outcome->failure);
}

}  // namespace wakedb::c
