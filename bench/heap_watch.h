#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

namespace wakedb::bench {

/// Samples this process's anonymous memory (RssAnon) every few milliseconds, for as long as it
/// lives.
class HeapWatch {
 public:
  HeapWatch();

  double peak_mebibytes() const { return static_cast<double>(peak_kibibytes_) / 1024; }

 private:
  std::atomic<std::uint64_t> peak_kibibytes_ = 0;
  std::jthread sampler_;
};

}  // namespace wakedb::bench
