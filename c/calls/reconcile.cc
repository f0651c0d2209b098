#include <wakedb/detail/services.h>
#include <wakedb/reconciler.h>

#include <algorithm>
#include <shared_mutex>
#include <utility>

#include "calls/readers.h"
#include "calls/reconciler_functions.h"
#include "handles/patience.h"
#include "values/arguments.h"

namespace wakedb::c {
namespace {

std::optional<RateLimit> rate_limit_of(double per_second, std::uint32_t burst) {
  if (per_second == 0 && burst == 0) return std::nullopt;
  return RateLimit{per_second, std::max(burst, 1U)};
}

ReconcilerOptions reconciler_options_of(const wakedb_reconciler_options& given) {
  ReconcilerOptions options;
  options.name = required(given.name, "name");
  options.topics = topics_of(given.topics);
  options.namespaces = strings_of(given.namespaces);
  options.types = strings_of(given.types);
  options.start_keys = strings_of(given.start_keys);
  options.resync_on_start = given.resync_on_start;
  options.wake_on_own_writes = given.wake_on_own_writes;
  options.durable = !given.not_durable;
  options.stand_by = !given.no_stand_by;
  options.rate_limit = rate_limit_of(given.rate_limit_per_second, given.rate_limit_burst);
  options.retry_limit = rate_limit_of(given.retry_limit_per_second, given.retry_limit_burst);
  set_unless_zero(options.workers, given.workers);
  set_unless_zero(options.max_queued, given.max_queued);
  set_unless_zero(options.resync, duration_of(given.resync_us));
  set_unless_zero(options.backoff.first, duration_of(given.backoff_first_us));
  set_unless_zero(options.backoff.longest, duration_of(given.backoff_longest_us));
  if (given.backoff_jitter != 0) options.backoff.jitter = std::max(given.backoff_jitter, 0.0);
  return options;
}

class ReconcilerHandle final : public Handle {
 public:
  static constexpr std::string_view argument = "reconciler";

  ReconcilerHandle(std::shared_ptr<Connection> connection, const wakedb_reconciler_options& given,
                   std::shared_ptr<Context> context)
      : Handle(std::move(connection), "reconciler") {
    ReconcilerOptions options = reconciler_options_of(given);
    set_functions(options, given, std::move(context), *this->connection());
    reconciler_.emplace(database(), std::move(options));
  }

  /// Any number of threads may be in this at once.
  template <typename Body>
  auto use(const Body& body) {
    const std::shared_lock lock(sharing_);
    check_open();
    return body(*reconciler_);
  }

 private:
  bool shuts_slowly() const override { return true; }

  void shut() override {
    std::unique_lock alone(sharing_);
    std::optional<Reconciler> last = std::exchange(reconciler_, std::nullopt);
    alone.unlock();
    // Inside a write, only destroying it can stop it.
    if (!detail::is_in_own_write(database())) last->stop();
  }

  std::shared_mutex sharing_;
  std::optional<Reconciler> reconciler_;
};

struct FailuresResult final : Object {
  explicit FailuresResult(std::vector<KeyFailure> all) : failures(std::move(all)) {
    for (const KeyFailure& failure : failures) shown.push_back({.value = failure_of(failure)});
    for (const auto& failure : shown) pointers.push_back(&failure.value);
    face.value = {pointers.size(), pointers.data()};
  }

  const std::vector<KeyFailure> failures;
  std::vector<Face<wakedb_key_failure>> shown;
  std::vector<const wakedb_key_failure*> pointers;
  Face<wakedb_key_failures> face;
};

bool wait_for(const Reconciler& reconciler, std::int32_t until, Revision revision,
              const Wait& wait) {
  switch (until) {
    case WAKEDB_UNTIL_RECONCILED:
      return reconciler.wait_reconciled(revision, wait);
    case WAKEDB_UNTIL_ATTEMPTED_THROUGH:
      return reconciler.wait_attempted_through(revision, wait);
    case WAKEDB_UNTIL_ATTEMPTED:
      return reconciler.wait_attempted(wait);
    case WAKEDB_UNTIL_FINISHED:
      return reconciler.wait_finished(wait);
    case WAKEDB_UNTIL_SETTLED:
      return reconciler.wait_settled(wait);
    case WAKEDB_UNTIL_STOPPED:
      return reconciler.wait_stopped(wait);
    default:
      refuse_argument("until", "is unknown");
  }
}

}  // namespace
}  // namespace wakedb::c

using namespace wakedb;
using namespace wakedb::c;

wakedb_code wakedb_reconciler_start(wakedb_db* db, const wakedb_reconciler_options* options,
                                    int64_t timeout_us, wakedb_stop* stop,
                                    wakedb_reconciler** reconciler, wakedb_error** error) {
  return guarded(error, [&] {
    if (reconciler != nullptr) *reconciler = nullptr;
    const auto given = sized(options, &wakedb_reconciler_options::max_queued);
    auto context = std::make_shared<Context>(given.context, given.release);
    required(reconciler, "the place for the result");
    *reconciler = with<DatabaseHandle>(db, [&](const Handle& handle) {
      return Patience(&handle, timeout_us, stop).while_locking([&] {
        return publish<wakedb_reconciler, ReconcilerHandle>(handle.connection(), given,
                                                            std::move(context));
      });
    });
  });
}

wakedb_code wakedb_reconciler_enqueue(wakedb_reconciler* reconciler, const char* key, size_t size,
                                      wakedb_error** error) {
  return call<ReconcilerHandle>(reconciler, error, [&](ReconcilerHandle& handle) {
    handle.use(
        [&](const Reconciler& held) { held.enqueue(std::string(view_of(key, size, "key"))); });
  });
}

wakedb_code wakedb_reconciler_resync(wakedb_reconciler* reconciler, wakedb_error** error) {
  return call<ReconcilerHandle>(reconciler, error, [](ReconcilerHandle& handle) {
    handle.use([](const Reconciler& held) { held.resync(); });
  });
}

wakedb_code wakedb_reconciler_active(wakedb_reconciler* reconciler, bool* active,
                                     wakedb_error** error) {
  return call<ReconcilerHandle>(reconciler, active, error, [](ReconcilerHandle& handle) {
    return handle.use([](const Reconciler& held) { return held.active(); });
  });
}

wakedb_code wakedb_reconciler_failures(wakedb_reconciler* reconciler,
                                       const wakedb_key_failures** failures, wakedb_error** error) {
  return call<ReconcilerHandle>(reconciler, failures, error, [](ReconcilerHandle& handle) {
    return hand_over<FailuresResult>(
        handle.use([](const Reconciler& held) { return held.failures(); }));
  });
}

wakedb_code wakedb_reconciler_wait(wakedb_reconciler* reconciler, int32_t until, uint64_t revision,
                                   int64_t timeout_us, wakedb_stop* stop, wakedb_error** error) {
  return call<ReconcilerHandle>(reconciler, error, [&](ReconcilerHandle& handle) {
    const Patience patience(&handle, timeout_us, stop);
    handle.use([&](const Reconciler& held) {
      if (!wait_for(held, until, revision, patience.rest())) patience.give_up();
    });
  });
}
