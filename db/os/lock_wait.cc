#include "os/lock_wait.h"

#include <fmt/format.h>
#include <wakedb/detail/threads.h>
#include <wakedb/error.h>

#include <utility>

namespace wakedb::detail {
namespace {

constexpr Duration asking_period = std::chrono::milliseconds(100);

thread_local const LockInterruption* innermost_interruption = nullptr;
thread_local const SyncInterruption* innermost_sync_interruption = nullptr;

}  // namespace

LockWait::LockWait(const Clock& clock, Wait limit, const WaitHandler* handler)
    : clock_(clock),
      deadline_(clock, std::move(limit)),
      handler_(handler != nullptr && *handler ? handler : nullptr) {}

bool LockWait::over(std::string_view what) const noexcept {
  if (deadline_.over()) return true;
  if (handler_ == nullptr) return false;
  const Instant now = clock_.steady();
  if (!began_) began_ = last_asked_ = now;
  if (now - last_asked_ < asking_period) return false;
  last_asked_ = now;
  try {
    return !(*handler_)(what, now - *began_);
  } catch (...) {
    return true;
  }
}

Duration LockWait::slice() const { return deadline_.slice(asking_period); }

LockInterruption::LockInterruption(std::stop_token stop, std::optional<Duration> timeout)
    : deadline_(Clock::system(), {timeout, std::move(stop)}),
      outer_(std::exchange(innermost_interruption, this)) {}

LockInterruption::~LockInterruption() { innermost_interruption = outer_; }

Wait LockInterruption::limit(std::optional<Duration> timeout) {
  Wait wait = innermost_interruption != nullptr ? innermost_interruption->deadline_.rest() : Wait();
  if (timeout && (!wait.timeout || *timeout < *wait.timeout)) wait.timeout = timeout;
  return wait;
}

SyncInterruption::SyncInterruption(Wait limit)
    : limit_(std::move(limit)), outer_(std::exchange(innermost_sync_interruption, this)) {}

SyncInterruption::~SyncInterruption() { innermost_sync_interruption = outer_; }

Wait SyncInterruption::limit() {
  return innermost_sync_interruption != nullptr ? innermost_sync_interruption->limit_ : Wait();
}

void give_up_waiting(std::string_view what) {
  throw Error(ErrorCode::timed_out,
              fmt::format("gave up waiting for {}, which may be paused", what));
}

}  // namespace wakedb::detail
