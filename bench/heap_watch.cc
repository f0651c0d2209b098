#include "heap_watch.h"

#include <malloc.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace wakedb::bench {
namespace {

std::uint64_t anonymous_kibibytes() {
  std::ifstream status("/proc/self/status");
  std::uint64_t kibibytes = 0;
  for (std::string word; status >> word && word != "RssAnon:";) continue;
  status >> kibibytes;
  return kibibytes;
}

}  // namespace

HeapWatch::HeapWatch() {
  // What earlier runs freed would otherwise count.
  ::malloc_trim(0);
  peak_kibibytes_ = anonymous_kibibytes();
  sampler_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      peak_kibibytes_ = std::max(peak_kibibytes_.load(), anonymous_kibibytes());
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  });
}

}  // namespace wakedb::bench
