#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "txn/engine.h"

namespace wakedb::detail {

/// Says which thread is in a write that lives on no thread's stack. Any thread may call it.
class WriteClaim {
 public:
  struct Write {
    std::shared_ptr<Engine> engine;
    /// The end of the log that it builds on.
    Place base = 0;
    /// No other write of this process has it. The claim sets it, and it is never 0.
    std::uint64_t number = 0;
  };

  explicit WriteClaim(Write write);
  ~WriteClaim();
  WriteClaim(const WriteClaim&) = delete;
  WriteClaim& operator=(const WriteClaim&) = delete;

  /// Takes it for this thread, from whichever had it.
  void take();
  void give_up() { thread_ = 0; }

  /// The write to that database which this thread has taken, through any handle.
  static std::optional<Write> of_this_thread(const Directory& directory);

  /// While it lives, this thread counts as having what another thread has taken.
  class Proxy {
   public:
    /// Names the calling thread if it has taken any write, and is otherwise 0.
    static std::uint64_t principal();

    explicit Proxy(std::uint64_t principal);
    ~Proxy();
    Proxy(const Proxy&) = delete;
    Proxy& operator=(const Proxy&) = delete;

   private:
    const std::uint64_t own_number_;
  };

 private:
  Write write_;
  std::atomic<std::uint64_t> thread_ = 0;
};

}  // namespace wakedb::detail
