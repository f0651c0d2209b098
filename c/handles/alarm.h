#pragma once

#include <wakedb/clock.h>

#include <condition_variable>
#include <list>
#include <mutex>
#include <stop_token>
#include <thread>

namespace wakedb::c {

/// Requests stops at given times, for work that looks at a stop token and not at a clock. Its
/// thread starts with the first setting. Any thread may use it.
class Alarm {
 public:
  /// While it lives, `stop` is requested at `time`.
  class Setting {
   public:
    Setting(Alarm& alarm, Instant time, std::stop_source stop);
    ~Setting();
    Setting(const Setting&) = delete;
    Setting& operator=(const Setting&) = delete;

   private:
    friend class Alarm;
    Alarm& alarm_;
    const Instant time_;
    std::stop_source stop_;
    std::list<Setting*>::iterator place_;
  };

 private:
  void run(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any moved_earlier_;
  std::list<Setting*> settings_;
  /// It is not put off when a setting ends, so a run of short calls seldom wakes the thread.
  Instant next_look_ = Instant::max();
  std::jthread thread_;
};

}  // namespace wakedb::c
