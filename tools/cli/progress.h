#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace wakedb::cli {

/// One line on standard error that says how far long work has come. It shows only on a terminal,
/// and only once the work has taken a moment. One thread at a time may use it, and it ignores a
/// failure to write.
class Progress {
 public:
  Progress();
  ~Progress() { clear(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// update("Writing rows", 250, 1000) shows "Writing rows: 250 of 1000 (25%)". A `total` of 0 is
  /// not known. It redraws a few times a second, and is cheap enough to call for every item.
  void update(std::string_view activity, std::uint64_t done, std::uint64_t total = 0);

  /// Erases the line. Call it before printing anything else.
  void clear() noexcept;

 private:
  bool enabled_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace wakedb::cli
