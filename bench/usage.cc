#include "usage.h"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace wakedb::bench {
namespace {

std::optional<std::uint64_t> number_after(const std::string& label, const char* path) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(label)) return std::stoull(line.substr(label.size()));
  }
  return std::nullopt;
}

std::uint64_t anonymous_kibibytes() {
  return number_after("RssAnon:", "/proc/self/status").value_or(0);
}

}  // namespace

HeapWatch::HeapWatch() {
  // Memory that is free but resident could otherwise be taken unseen.
  ::malloc_trim(0);
  peak_kibibytes_ = first_kibibytes_ = anonymous_kibibytes();
  sampler_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      peak_kibibytes_ = std::max(peak_kibibytes_.load(), anonymous_kibibytes());
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  });
}

double HeapWatch::peak_mebibytes() const {
  const std::uint64_t peak = std::max(peak_kibibytes_.load(), anonymous_kibibytes());
  return static_cast<double>(peak - first_kibibytes_) / 1024;
}

std::optional<std::uint64_t> bytes_sent_to_device(const std::string& directory) {
  struct stat status{};
  if (::stat(directory.c_str(), &status) != 0) return std::nullopt;
  std::ifstream counters(
      fmt::format("/sys/dev/block/{}:{}/stat", major(status.st_dev), minor(status.st_dev)));
  // The seventh is the sectors written, which are of 512 bytes on every device.
  std::uint64_t sectors = 0;
  for (int field = 0; field < 7; ++field) counters >> sectors;
  return counters ? std::optional(512 * sectors) : std::nullopt;
}

}  // namespace wakedb::bench
