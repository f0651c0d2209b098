#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>

/// What this process takes from the machine.
namespace wakedb::bench {

/// Samples anonymous memory (RssAnon) every few milliseconds, for as long as it lives.
class HeapWatch {
 public:
  HeapWatch();

  /// The most that it has grown since this object was made.
  double peak_mebibytes() const;

 private:
  std::uint64_t first_kibibytes_ = 0;
  std::atomic<std::uint64_t> peak_kibibytes_ = 0;
  std::jthread sampler_;
};

/// How much the device that holds `directory` has been sent, by any process. Empty if that is no
/// block device of its own, as with btrfs, overlayfs and tmpfs.
std::optional<std::uint64_t> bytes_sent_to_device(const std::string& directory);

}  // namespace wakedb::bench
