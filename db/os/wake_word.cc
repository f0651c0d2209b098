#include "os/wake_word.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

namespace wakedb::detail {

void WakeWord::sleep(std::uint32_t prepared, Duration limit) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(limit);
  const timespec timeout{seconds.count(), (limit - seconds).count()};
  ::syscall(SYS_futex, &word_, FUTEX_WAIT, prepared, &timeout, nullptr, 0);
}

void WakeWord::wake() {
  std::uint32_t seen = word_.load();
  // If the exchange fails, another waker got there first and makes the call.
  if ((seen & has_sleepers) != 0 && word_.compare_exchange_strong(seen, seen + 1)) {
    ::syscall(SYS_futex, &word_, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
  }
}

}  // namespace wakedb::detail
