#include "program/lock_waits.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <string>
#include <utility>

#include "program/stop_signal.h"
#include "program/terminal_text.h"

namespace wakedb::program {
namespace {

constexpr Duration silent_wait = std::chrono::seconds(2);
/// A command that is stopping still has commits to finish, beside writers that are healthy.
constexpr Duration wait_after_signal = std::chrono::seconds(1);
/// Options::lock_timeout leaves out the wait for another process's sync, since giving up there
/// leaves a commit in doubt. A sync that takes this long is no healthy one.
constexpr Duration least_wait_for_sync = std::chrono::seconds(10);

}  // namespace

Options with_lock_waits(Options options, std::optional<std::chrono::milliseconds> timeout) {
  options.lock_timeout = timeout;
  options.on_wait = [timeout](std::string_view what, Duration waited) {
    thread_local Duration waited_before = {};
    if (std::exchange(waited_before, waited) < silent_wait && waited >= silent_wait) {
      const std::string line =
          fmt::format("{}: waiting for {}\n", program_invocation_short_name, printable(what));
      std::fputs(line.c_str(), stderr);
    }
    if (timeout && waited >= std::max<Duration>(*timeout, least_wait_for_sync)) return false;
    return !StopSignal::heard() || waited < wait_after_signal;
  };
  return options;
}

}  // namespace wakedb::program
