#include "nats/interrupter.h"

#include <pthread.h>
#include <wakedb/detail/threads.h>

#include <csignal>
#include <utility>

#include "nats/retry.h"

namespace wakedb::nats {

Interrupter::Interrupter(std::chrono::milliseconds period, std::stop_token stop) {
  // Without SA_RESTART, a handler that does nothing is enough to end the call.
  struct sigaction action = {};
  action.sa_handler = [](int) {};
  ::sigaction(SIGURG, &action, nullptr);
  thread_ = std::jthread([this, period, stop = std::move(stop),
                          target = ::pthread_self()](const std::stop_token& ended) {
    constexpr std::chrono::milliseconds step(50);
    for (auto waited = step;; waited += step) {
      detail::pause(step, ended);
      if (ended.stop_requested()) return;
      if (waited < period && !stop.stop_requested()) continue;
      waited = {};
      has_interrupted_ = true;
      ::pthread_kill(target, SIGURG);
    }
  });
}

}  // namespace wakedb::nats
