#pragma once

#include <wakedb/options.h>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace wakedb::detail {

/// Turns the stages of a job into one share that only grows, and reports it now and then.
class Meter {
 public:
  /// `progress` may be empty, and must outlive it.
  explicit Meter(const ProgressFunction& progress) : progress_(progress) {}

  /// Begins a stage that goes from `from` to `to` by its own count, and ends at `share` of the job.
  void begin(double share, std::uint64_t from, std::uint64_t to) {
    start_ = std::exchange(end_, share);
    from_ = next_report_ = from;
    length_ = std::max<std::uint64_t>(to - from, 1);
    reach(from);
  }

  void reach(std::uint64_t count) {
    if (!progress_ || count < next_report_) return;
    next_report_ = count + length_ / 256 + 1;
    const double part = static_cast<double>(count - from_) / static_cast<double>(length_);
    progress_(std::min(end_, start_ + (end_ - start_) * part));
  }

  void finish() const {
    if (progress_) progress_(1);
  }

 private:
  const ProgressFunction& progress_;
  double start_ = 0;
  double end_ = 0;
  std::uint64_t from_ = 0;
  std::uint64_t length_ = 1;
  std::uint64_t next_report_ = 0;
};

}  // namespace wakedb::detail
