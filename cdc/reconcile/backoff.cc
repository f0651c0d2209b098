#include <wakedb/reconciler.h>

#include <algorithm>

namespace wakedb {

Duration Backoff::delay_after(std::uint64_t failures) const {
  Duration delay = std::min(first, longest);
  for (; failures > 1 && delay > Duration::zero(); --failures) {
    if (delay > longest / 2) return longest;
    delay *= 2;
  }
  return delay;
}

}  // namespace wakedb
