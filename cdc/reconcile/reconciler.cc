#include <wakedb/detail/own_writes.h>
#include <wakedb/detail/threads.h>
#include <wakedb/reconciler.h>

#include "reconcile/runtime.h"

namespace wakedb {
namespace {

bool is_valid(const std::optional<RateLimit>& limit) {
  return !limit || (limit->per_second > 0 && limit->burst > 0);
}

void check(const ReconcilerOptions& options) {
  if (options.name.empty()) throw Error(ErrorCode::invalid_argument, "a reconciler needs a name");
  const auto require = [&](bool holds, const char* need) {
    if (holds) return;
    throw Error(ErrorCode::invalid_argument, "reconciler \"" + options.name + "\" needs " + need);
  };
  const Backoff& backoff = options.backoff;
  require(options.reconcile != nullptr, "a reconcile function");
  require(backoff.first > Duration::zero() && backoff.longest >= backoff.first,
          "a backoff whose first delay is above zero, and no more than its longest");
  require(backoff.jitter >= 0 && backoff.jitter <= 1, "a jitter from 0 to 1");
  require(options.workers > 0, "at least one worker");
  require(is_valid(options.rate_limit) && is_valid(options.retry_limit),
          "a rate and a burst above zero in each limit");
  require(!options.resync || *options.resync > Duration::zero(), "a resync period above zero");
  require(options.max_queued > 0, "a max_queued above zero");
}

}  // namespace

Commit Attempt::write(TxnInfo info, const Database::TxnFunction& function) const {
  info.actor = name;
  const detail::OwnWrites::Scope scope(own_writes.get());
  const detail::LockInterruption interruption(abandoned);
  return db.write(info, function);
}

Reconciler::Reconciler(const Database& db, ReconcilerOptions options) {
  check(options);
  runtime_ = std::make_unique<detail::Runtime>(db, std::move(options));
}

Reconciler::Reconciler(Reconciler&&) noexcept = default;
Reconciler& Reconciler::operator=(Reconciler&&) noexcept = default;
Reconciler::~Reconciler() = default;

void Reconciler::enqueue(std::string key) const { runtime_->board().enqueue(std::move(key)); }
void Reconciler::resync() const { runtime_->board().request_sweep(); }

bool Reconciler::wait_reconciled(Revision revision, const Wait& wait) const {
  return runtime_->board_to_wait_on().wait_reconciled(revision, wait);
}

bool Reconciler::wait_attempted(const Wait& wait) const {
  return runtime_->wait_attempted(detail::Tolerated::any_failure, wait);
}

bool Reconciler::wait_attempted_through(Revision revision, const Wait& wait) const {
  return runtime_->board_to_wait_on().wait_attempted_through(revision, wait);
}

bool Reconciler::wait_finished(const Wait& wait) const {
  return runtime_->wait_attempted(detail::Tolerated::terminal_failure, wait);
}

bool Reconciler::wait_settled(const Wait& wait) const {
  return runtime_->wait_attempted(detail::Tolerated::no_failure, wait);
}

bool Reconciler::wait_stopped(const Wait& wait) const {
  return runtime_->board_to_wait_on().wait_ended(wait);
}

bool Reconciler::active() const { return runtime_->board().active(); }
std::vector<KeyFailure> Reconciler::failures() const { return runtime_->board().failures(); }
void Reconciler::stop() { runtime_->stop(); }

}  // namespace wakedb
