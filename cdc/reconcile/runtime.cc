#include "reconcile/runtime.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

namespace wakedb::detail {
namespace {

// Keeps the end of a timed sleep far from overflow.
constexpr Duration longest_sleep = std::chrono::hours(1);

thread_local const Runtime* runtime_of_this_thread = nullptr;

}  // namespace

Runtime::Runtime(Database db, ReconcilerOptions options)
    : db_(std::move(db)),
      clock_(db_.clock()),
      options_(std::move(options)),
      queue_(options_.backoff) {
  // The reader thread owns the subscription, so its snapshot goes when that thread ends.
  auto feed = std::make_shared<Subscription>(subscribe(db_, {.topics = options_.topics,
                                                             .namespaces = options_.namespaces,
                                                             .start = Start::snapshot(),
                                                             .complete = true}));
  try {
    start([this, feed = std::move(feed)] { read_events(*feed); });
    start([this] { work(); });
  } catch (...) {
    join();
    throw;
  }
}

Runtime::~Runtime() { join(); }

void Runtime::start(std::function<void()> loop) {
  threads_.emplace_back([this, loop = std::move(loop)] {
    runtime_of_this_thread = this;
    try {
      loop();
    } catch (...) {
      end(std::current_exception());
    }
  });
}

void Runtime::end(std::exception_ptr error) {
  const std::lock_guard lock(mutex_);
  if (!error_) error_ = std::move(error);
  stop_.request_stop();
  has_work_.notify_all();
  progressed_.notify_all();
}

void Runtime::join() {
  end(nullptr);
  const std::lock_guard lock(join_mutex_);
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

void Runtime::stop() {
  refuse_own_thread();
  join();
  const std::lock_guard lock(mutex_);
  if (error_) std::rethrow_exception(error_);
}

// It polls and then sleeps apart, so that transactions which do not match count as progress too.
void Runtime::read_events(Subscription& feed) {
  const Wait poll(Duration::zero(), stop_.get_token());
  while (!stop_.stop_requested()) {
    const MaybeBatch batch = feed.next(poll);
    ReconcilerOptions::Keys keys;
    if (batch) keys = keys_of(*batch);
    const Revision position = feed.position().revision;
    {
      // A row of the snapshot stands for changes at any revision up to it.
      const Revision since = batch && batch->is_snapshot() ? 0 : position;
      const std::lock_guard lock(mutex_);
      for (std::string& key : keys) queue_.add(std::move(key), since);
      if (!feed.in_snapshot()) read_through_ = position;
      if (queue_.has_ready()) has_work_.notify_all();
    }
    progressed_.notify_all();
    if (!batch) db_.wait_past(position, stop_.get_token());
  }
}

ReconcilerOptions::Keys Runtime::keys_of(const Batch& batch) const {
  ReconcilerOptions::Keys keys;
  for (const Event& event : batch) {
    if (options_.keys) {
      std::ranges::move(options_.keys(event), std::back_inserter(keys));
    } else {
      keys.emplace_back(event.key());
    }
  }
  return keys;
}

void Runtime::work() {
  while (const std::string* key = take_key()) {
    const Outcome outcome = attempt(*key);
    std::unique_lock lock(mutex_);
    if (outcome.failure()) {
      const KeyFailure failure = queue_.fail(*key, *outcome.failure(), clock_.steady());
      lock.unlock();
      if (options_.on_failure) options_.on_failure(failure);
    } else {
      queue_.succeed(*key);
      lock.unlock();
      progressed_.notify_all();
    }
  }
}

const std::string* Runtime::take_key() {
  std::unique_lock lock(mutex_);
  while (!stop_.stop_requested()) {
    const Instant now = clock_.steady();
    if (const std::string* key = queue_.take(now)) return key;
    if (const std::optional<Instant> due = queue_.next_retry()) {
      has_work_.wait_for(lock, clock_.real_wait(std::min(*due - now, longest_sleep)));
    } else {
      has_work_.wait(lock);
    }
  }
  return nullptr;
}

Outcome Runtime::attempt(const std::string& key) const {
  try {
    return options_.reconcile(key);
  } catch (const std::exception& error) {
    return Outcome::retry(error.what());
  } catch (...) {
    return Outcome::retry("an exception that is not a std::exception");
  }
}

bool Runtime::wait_reconciled(Revision revision, const Wait& wait) {
  return wait_for([&] { return read_through_ >= revision && queue_.done_through(revision); }, wait);
}

bool Runtime::wait_settled(const Wait& wait) {
  const Deadline deadline(clock_, wait);
  do {
    const Revision revision = db_.revision();
    if (!wait_reconciled(revision, deadline.rest())) return false;
    if (db_.revision() == revision) return true;
  } while (!deadline.over());
  return false;
}

bool Runtime::wait_stopped(const Wait& wait) {
  return wait_for([&] { return stop_.stop_requested(); }, wait);
}

bool Runtime::wait_for(const std::function<bool()>& condition, const Wait& wait) {
  refuse_own_thread();
  const Deadline deadline(clock_, wait);
  const auto decided = [&] { return stop_.stop_requested() || condition(); };
  std::unique_lock lock(mutex_);
  while (!decided() && !deadline.over()) {
    progressed_.wait_for(lock, deadline.stop(), deadline.slice(longest_sleep), decided);
  }
  if (error_) std::rethrow_exception(error_);
  return condition();
}

std::vector<KeyFailure> Runtime::failures() {
  const std::lock_guard lock(mutex_);
  return queue_.failures();
}

void Runtime::refuse_own_thread() const {
  if (runtime_of_this_thread != this) return;
  throw Error(ErrorCode::misuse,
              "reconciler \"" + options_.name + "\" cannot wait for itself or stop itself");
}

}  // namespace wakedb::detail
