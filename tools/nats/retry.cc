#include "nats/retry.h"

#include <fmt/format.h>
#include <wakedb/detail/threads.h>
#include <wakedb/error.h>

#include <algorithm>

#include "nats/connection.h"

namespace wakedb::nats {
namespace {

constexpr Duration shortest_pause = std::chrono::milliseconds(50);
constexpr Duration longest_pause = std::chrono::seconds(2);

}  // namespace

void Retry::run(const std::function<void()>& session) {
  while (!supervision_.stop.stop_requested()) {
    try {
      return session();
    } catch (const Outage& outage) {
      if (supervision_.stop.stop_requested()) return;
      if (outage.likely_mistake() && !has_worked_) throw Error(ErrorCode::io, outage.what());
      const Instant now = Clock::system().steady();
      if (!outage_began_) outage_began_ = now;
      const Duration lasted = now - *outage_began_;
      if (supervision_.timeout && lasted >= *supervision_.timeout) {
        throw Error(ErrorCode::timed_out, fmt::format("gave up: {}", outage.what()));
      }
      if (reported_ != outage.what()) {
        reported_ = outage.what();
        supervision_.report(reported_ + "; trying again");
      }
      detail::pause(std::clamp(lasted / 8, shortest_pause, longest_pause), supervision_.stop);
    }
  }
}

void Retry::working() {
  has_worked_ = true;
  if (!outage_began_) return;
  outage_began_.reset();
  reported_.clear();
  supervision_.report("the stream is working");
}

}  // namespace wakedb::nats
