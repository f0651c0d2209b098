#include "os/platform.h"

#include <atomic>

namespace wakedb::detail {
namespace {

struct PlatformClock final : Clock {
  explicit PlatformClock(Platform given) : platform(given) {}

  Time now() const override { return platform.clock.now(); }
  Instant steady() const override { return platform.clock.steady(); }
  Duration real_wait(Duration wanted) const override { return platform.clock.real_wait(wanted); }

  const Platform platform;
  const PlatformClock* earlier = nullptr;
};

/// They are known by their addresses, since a program's own Clock may be compiled without RTTI.
std::atomic<const PlatformClock*> newest_platform = nullptr;

}  // namespace

Platform Platform::of(const Clock* option) {
  if (option == nullptr) return {FileSystem::system(), Clock::system()};
  for (const PlatformClock* made = newest_platform; made != nullptr; made = made->earlier) {
    if (made == option) return made->platform;
  }
  return {FileSystem::system(), *option};
}

const Clock* platform_with(FileSystem& files, const Clock* clock) {
  auto* made = new PlatformClock({files, Platform::of(clock).clock});
  while (!newest_platform.compare_exchange_weak(made->earlier, made)) {
  }
  return made;
}

}  // namespace wakedb::detail
