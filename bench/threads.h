#pragma once

#include <cstddef>
#include <functional>
#include <future>
#include <vector>

namespace wakedb::bench {

/// Calls `work` with each number below `count`, each on a thread of its own, and passes on a
/// failure once all have ended. A lone call runs on this thread.
inline void on_threads(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < count; ++i) others.push_back(std::async(std::launch::async, work, i));
  work(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace wakedb::bench
