#pragma once

#include <chrono>
#include <stop_token>
#include <thread>

namespace wakedb::program {

/// While it lives, SIGINT and SIGTERM request a stop instead of ending the process. There may be
/// only one at a time. Any thread may use its token.
class StopSignal {
 public:
  struct Options {
    /// If this object is still alive so long after a signal, the signal ends the process after all.
    std::chrono::milliseconds grace = std::chrono::seconds(30);
    /// Also stop when standard output is a pipe that has lost its reader.
    bool on_closed_output = false;
  };

  explicit StopSignal(const Options& options);
  ~StopSignal();
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;

  std::stop_token token() const { return source_.get_token(); }
  /// Whether one has heard a signal. Any thread may ask.
  static bool heard();

 private:
  void watch(const Options& options);

  std::stop_source source_;
  int finished_;
  std::thread watcher_;
};

}  // namespace wakedb::program
