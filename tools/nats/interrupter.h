#pragma once

#include <atomic>
#include <chrono>
#include <stop_token>
#include <thread>

namespace wakedb::nats {

/// While it lives, the system call in which its maker's thread is blocked fails with EINTR once in
/// every `period`, and promptly after a stop request. It uses SIGURG, which is otherwise ignored.
class Interrupter {
 public:
  Interrupter(std::chrono::milliseconds period, std::stop_token stop);

  bool has_interrupted() const { return has_interrupted_; }

 private:
  std::atomic<bool> has_interrupted_ = false;
  std::jthread thread_;
};

}  // namespace wakedb::nats
