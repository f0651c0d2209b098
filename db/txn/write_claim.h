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
  };

  explicit WriteClaim(Write write);
  ~WriteClaim();
  WriteClaim(const WriteClaim&) = delete;
  WriteClaim& operator=(const WriteClaim&) = delete;

  /// Takes it for this thread, from whichever had it.
  void take();

  /// The write to that database which this thread has taken, through any handle.
  static std::optional<Write> of_this_thread(const Directory& directory);

 private:
  const Write write_;
  std::atomic<std::uint64_t> thread_ = 0;
};

}  // namespace wakedb::detail
