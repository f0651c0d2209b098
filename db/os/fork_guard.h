#pragma once

#include <atomic>
#include <mutex>

#include "os/descriptor.h"

namespace wakedb::detail {

/// Tells whether the object that holds it was inherited through fork(). Such an object has lost its
/// threads and shares its locks with the parent, so it may be neither used nor cleaned up.
class ForkGuard {
 public:
  ForkGuard();

  bool forked() const { return generation_ != current_generation.load(std::memory_order_relaxed); }
  /// Throws ErrorCode::misuse if forked.
  void check() const {
    if (forked()) refuse();
  }

  /// Holds fork() off, so that a child never inherits process-wide state half changed.
  static std::unique_lock<std::mutex> hold_forks();
  /// Has each child close its copy of `descriptor`, until forget(). Both need hold_forks().
  static void close_in_children(Descriptor& descriptor);
  static void forget(Descriptor& descriptor);

 private:
  [[noreturn]] static void refuse();
  static void enter_child();

  static inline std::atomic<unsigned> current_generation{0};
  unsigned generation_;
};

}  // namespace wakedb::detail
