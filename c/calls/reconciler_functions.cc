#include "calls/reconciler_functions.h"

#include <condition_variable>
#include <exception>
#include <mutex>
#include <utility>

#include "handles/patience.h"
#include "values/arguments.h"
#include "values/events.h"

// NOLINTNEXTLINE(readability-identifier-naming): the name is the C header's.
struct wakedb_reply {
  std::vector<std::string> keys;
  std::string reason = "no reason was given";
  wakedb::Duration delay = {};
  /// A reply that is incomplete must not pass for the whole.
  std::exception_ptr failure;
};

namespace wakedb::c {
namespace {

template <typename Change>
void add_to_reply(wakedb_reply* reply, const Change& change) noexcept {
  if (reply == nullptr) return;
  try {
    change();
  } catch (...) {
    reply->failure = std::current_exception();
  }
}

ReconcilerOptions::Keys keys_in(wakedb_reply& reply, bool succeeded) {
  if (reply.failure) std::rethrow_exception(reply.failure);
  if (!succeeded) throw Refusal(WAKEDB_FAILED, reply.reason);
  return std::move(reply.keys);
}

Outcome outcome_of(wakedb_outcome outcome, wakedb_reply& reply) {
  if (reply.failure) std::rethrow_exception(reply.failure);
  switch (outcome) {
    case WAKEDB_DONE:
      return Outcome::done();
    case WAKEDB_REQUEUE:
      return Outcome::requeue_after(reply.delay);
    case WAKEDB_RETRY:
      return Outcome::retry(std::move(reply.reason));
    case WAKEDB_TERMINAL:
      return Outcome::terminal(std::move(reply.reason));
    case WAKEDB_FATAL:
      return Outcome::fatal(std::move(reply.reason));
  }
  return Outcome::fatal("its function returned something that is no wakedb_outcome");
}

class Functions {
 public:
  Functions(const wakedb_reconciler_options& given, std::shared_ptr<Context> context,
            const Connection& connection)
      : given_(given), name_(given.name), connection_(connection), context_(std::move(context)) {}

  Outcome reconcile(const Attempt& attempt) const {
    if (!is_closing()) {
      const auto pass_on = [this] { wakedb_stop_request(stop_.get()); };
      const std::stop_callback on_stop(attempt.stop, pass_on);
      // A database stops its reconcilers in turn, and an earlier one's call may wait for this one.
      const std::stop_callback on_close(connection_.closed_token(), pass_on);
      const wakedb_attempt shown{name_.c_str(), bytes_of(attempt.key), stop_.get()};
      wakedb_reply reply;
      const Callback callback(name_.c_str());
      Outcome outcome = outcome_of(given_.reconcile(context_->pointer(), &shown, &reply), reply);
      if (!outcome.failure() || !is_closing()) return outcome;
    }
    // A closed database fails every attempt, which is no fault of the key's. The stop is on its
    // way, and after that a retry is not reported.
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait(lock, attempt.stop, [] { return false; });
    return Outcome::retry("the database was closed");
  }

  ReconcilerOptions::Keys keys(const Event& event) const {
    ShownEvent shown;
    const wakedb_table* table = connection_.tables().show(event.table());
    wakedb_reply reply;
    const Callback callback;
    return keys_in(reply, given_.keys(context_->pointer(), shown.show(event, table), &reply));
  }

  ReconcilerOptions::Keys existing() const {
    wakedb_reply reply;
    const Callback callback;
    return keys_in(reply, given_.existing(context_->pointer(), &reply));
  }

  void on_failure(const KeyFailure& failure) const {
    if (is_closing() && !failure.terminal()) return;
    const wakedb_key_failure shown = failure_of(failure);
    const Callback callback;
    given_.on_failure(context_->pointer(), &shown);
  }

 private:
  bool is_closing() const { return connection_.is_closed(); }

  /// Only its functions may be used, since its text was lent for one call.
  const wakedb_reconciler_options given_;
  const std::string name_;
  const Connection& connection_;
  const std::unique_ptr<wakedb_stop, decltype(&wakedb_free)> stop_{
      publish<wakedb_stop, StopHandle>(), wakedb_free};
  /// It is last, so that it is released while the stop is still there.
  const std::shared_ptr<Context> context_;
};

}  // namespace

void set_functions(ReconcilerOptions& options, const wakedb_reconciler_options& given,
                   std::shared_ptr<Context> context, const Connection& connection) {
  required(given.reconcile, "reconcile");
  const auto all = std::make_shared<const Functions>(given, std::move(context), connection);
  options.reconcile = [all](const Attempt& attempt) { return all->reconcile(attempt); };
  if (given.keys != nullptr) options.keys = [all](const Event& event) { return all->keys(event); };
  if (given.existing != nullptr) options.existing = [all] { return all->existing(); };
  if (given.on_failure != nullptr) {
    options.on_failure = [all](const KeyFailure& failure) { all->on_failure(failure); };
  }
}

wakedb_key_failure failure_of(const KeyFailure& failure) {
  return {.key = bytes_of(failure.key),
          .attempts = failure.attempts,
          .reason = failure.reason.c_str(),
          .terminal = failure.terminal(),
          .retry_at_us = microseconds_of(failure.retry_at.value_or(Time())),
          .since = failure.since};
}

}  // namespace wakedb::c

using namespace wakedb::c;

void wakedb_reply_key(wakedb_reply* reply, const char* key, size_t size) {
  add_to_reply(reply, [&] { reply->keys.emplace_back(view_of(key, size, "key")); });
}

void wakedb_reply_reason(wakedb_reply* reply, const char* reason) {
  add_to_reply(reply, [&] { reply->reason = required(reason, "reason"); });
}

void wakedb_reply_delay(wakedb_reply* reply, int64_t delay_us) {
  add_to_reply(reply, [&] { reply->delay = duration_of(delay_us); });
}
