#include "handles/patience.h"

#include <algorithm>
#include <chrono>

namespace wakedb::c {
namespace {

std::optional<Duration> timeout_of(std::int64_t microseconds) {
  return microseconds < 0 ? std::nullopt : std::optional(duration_of(microseconds));
}

std::stop_token token_of(const Handle* handle) {
  return handle != nullptr ? handle->closed_token() : std::stop_token();
}

std::stop_token token_of(const wakedb_stop* stop) {
  return token_of(stop != nullptr ? &handle_of<StopHandle>(stop) : nullptr);
}

}  // namespace

Deadline deadline_of(std::int64_t timeout_us, const wakedb_stop* stop) {
  return {Clock::system(), {timeout_of(timeout_us), token_of(stop)}};
}

Duration duration_of(std::int64_t microseconds) {
  constexpr std::chrono::microseconds century = std::chrono::years(100);
  return std::clamp(std::chrono::microseconds(microseconds), -century, century);
}

Patience::Patience(const Handle* handle, std::int64_t timeout_us, const wakedb_stop* stop)
    : handle_(handle),
      stop_(token_of(stop)),
      interruption_(detail::LockInterruption::limit().stop),
      deadline_(Clock::system(), {timeout_of(timeout_us), ended_.get_token()}),
      on_close_(token_of(handle), End{&ended_}),
      on_stop_(stop_, End{&ended_}),
      on_interruption_(interruption_, End{&ended_}) {
  if (ended_.stop_requested()) give_up();
}

void Patience::limit_polls(Alarm& alarm) {
  constexpr Duration shortest_poll = std::chrono::milliseconds(50);
  if (const std::optional<Duration> left = rest().timeout) {
    alarm_.emplace(alarm, Clock::system().steady() + std::max(*left, shortest_poll), ended_);
  }
}

Wait Patience::rest_for_syncs() const {
  constexpr Duration shortest = std::chrono::seconds(1);
  const std::optional<Duration> left = rest().timeout;
  return {left ? std::optional(std::max(*left, shortest)) : std::nullopt, stop_};
}

void Patience::give_up() const {
  if (handle_ != nullptr) handle_->check_open();
  if (stop_.stop_requested() || interruption_.stop_requested()) {
    throw Refusal(WAKEDB_CANCELLED, "the wait was cancelled");
  }
  throw Error(ErrorCode::timed_out, "the wait timed out");
}

}  // namespace wakedb::c

using namespace wakedb::c;

wakedb_stop* wakedb_stop_new(void) {
  wakedb_stop* stop = nullptr;
  guarded(&stop, nullptr, [] { return publish<wakedb_stop, StopHandle>(); });
  return stop;
}

void wakedb_stop_request(wakedb_stop* stop) {
  guarded(nullptr, [&] { handle_of<StopHandle>(stop).interrupt(); });
}

bool wakedb_stop_requested(const wakedb_stop* stop) {
  bool requested = false;
  guarded(&requested, nullptr, [&] { return handle_of<StopHandle>(stop).is_closed(); });
  return requested;
}
