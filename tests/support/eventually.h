#pragma once

#include <chrono>
#include <thread>

namespace wakedb::testing {

/// Tries `condition` until it holds, for up to two minutes. False if it never does.
bool eventually(const auto& condition,
                std::chrono::microseconds pause = std::chrono::milliseconds(10)) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace wakedb::testing
