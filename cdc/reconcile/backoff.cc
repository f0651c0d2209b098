#include <wakedb/reconciler.h>

#include <algorithm>

namespace wakedb {

Duration Backoff::delay_after(std::uint64_t failures, double chance) const {
  Duration delay = std::min(first, longest);
  for (; failures > 1 && delay > Duration::zero() && delay < longest; --failures) {
    delay = delay > longest / 2 ? longest : delay * 2;
  }
  const auto cut = delay * (jitter * chance);
  return cut < delay ? delay - std::chrono::duration_cast<Duration>(cut) : Duration::zero();
}

}  // namespace wakedb
