#include <wakedb/reconciler.h>

#include "reconcile/runtime.h"

namespace wakedb {
namespace {

void check(const ReconcilerOptions& options) {
  if (options.name.empty()) throw Error(ErrorCode::invalid_argument, "a reconciler needs a name");
  const auto refuse = [&](const char* mistake) {
    throw Error(ErrorCode::invalid_argument, "reconciler \"" + options.name + "\" " + mistake);
  };
  if (!options.reconcile) refuse("needs a reconcile function");
  const Backoff& backoff = options.backoff;
  if (backoff.first <= Duration::zero() || backoff.longest < backoff.first) {
    refuse("needs a backoff whose first delay is above zero, and no more than its longest");
  }
}

}  // namespace

Reconciler::Reconciler(const Database& db, ReconcilerOptions options) {
  check(options);
  runtime_ = std::make_unique<detail::Runtime>(db, std::move(options));
}

Reconciler::Reconciler(Reconciler&&) noexcept = default;
Reconciler& Reconciler::operator=(Reconciler&&) noexcept = default;
Reconciler::~Reconciler() = default;

bool Reconciler::wait_reconciled(Revision revision, const Wait& wait) const {
  return runtime_->wait_reconciled(revision, wait);
}

bool Reconciler::wait_settled(const Wait& wait) const { return runtime_->wait_settled(wait); }
bool Reconciler::wait_stopped(const Wait& wait) const { return runtime_->wait_stopped(wait); }
std::vector<KeyFailure> Reconciler::failures() const { return runtime_->failures(); }
void Reconciler::stop() { runtime_->stop(); }

}  // namespace wakedb
