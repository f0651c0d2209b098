#include "handles/alarm.h"

#include <wakedb/detail/threads.h>

#include <algorithm>
#include <utility>

namespace wakedb::c {

Alarm::Setting::Setting(Alarm& alarm, Instant time, std::stop_source stop)
    : alarm_(alarm), time_(time), stop_(std::move(stop)) {
  const std::lock_guard lock(alarm.mutex_);
  if (!alarm.thread_.joinable()) {
    alarm.thread_ =
        detail::start_quiet_thread([&alarm](const std::stop_token& end) { alarm.run(end); });
  }
  place_ = alarm.settings_.insert(alarm.settings_.end(), this);
  if (time >= alarm.next_look_) return;
  alarm.next_look_ = time;
  alarm.moved_earlier_.notify_one();
}

Alarm::Setting::~Setting() {
  const std::lock_guard lock(alarm_.mutex_);
  alarm_.settings_.erase(place_);
}

void Alarm::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const Instant now = std::chrono::steady_clock::now();
    Instant planned = now + std::chrono::hours(24);
    for (Setting* setting : settings_) {
      if (setting->time_ <= now) {
        setting->stop_.request_stop();
      } else {
        planned = std::min(planned, setting->time_);
      }
    }
    next_look_ = planned;
    moved_earlier_.wait_until(lock, stop, planned, [&] { return next_look_ < planned; });
  }
}

}  // namespace wakedb::c
