#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace wakedb::cli {

/// One line on standard error that says how far long work has come. It shows only on a terminal,
/// and only once the work has taken a moment. One thread at a time may use it, and it ignores a
/// failure to write.
class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine() { clear(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  /// update("Writing rows", 250, 1000) shows "Writing rows: 250 of 1000 (25%)". A `total` of 0 is
  /// not known. It redraws a few times a second, and is cheap enough to call for every item.
  void update(std::string_view activity, std::uint64_t done, std::uint64_t total = 0);

  /// For work that reports its share, from 0 to 1: by_share("Copying") shows "Copying: 25%".
  /// This object and `activity` must outlive the result.
  std::function<void(double)> by_share(std::string_view activity);

  /// Erases the line. Call it before printing anything else.
  void clear() noexcept;

 private:
  bool draw_is_due();
  void draw(const std::string& line);

  bool enabled_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace wakedb::cli
