#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "os/file_system.h"

namespace wakedb::detail {

/// The kernel raises SIGBUS where a mapped page cannot be read, or has no room on the disk. While
/// a watch lives, such a fault in its range ends the process with a message and an exit code
/// instead, unless the thread is in a Reading. The first watch installs the process's handler,
/// which passes any other SIGBUS to the handler that was there before. Later ones put it back if
/// the signal has been reset to its default.
class MappingWatch {
  struct Slot;

 public:
  /// What is said on standard error, and the exit code, which is that of the `wakedb` command.
  struct Ending {
    static Ending damaged(std::string_view message);
    /// For a file whose mapping is stored into.
    static Ending full_disk(std::string_view path);

    std::string line;
    int exit_code = 0;
  };

  /// Keeps the mapping alive. A Reading needs a read-only one, and the descriptor of its file.
  MappingWatch(Mapping mapping, std::size_t bytes, const Ending& ending, int descriptor = -1);
  /// Watches whatever this thread touches and no other watch covers. It is for a library's call
  /// that makes or removes a mapping, and also uses it.
  explicit MappingWatch(const Ending& ending);
  ~MappingWatch();
  MappingWatch(const MappingWatch&) = delete;
  MappingWatch& operator=(const MappingWatch&) = delete;

  /// The same mapping, watched for as long as it lives.
  static Mapping watched(Mapping mapping, std::size_t bytes, const Ending& ending);
  /// Watches the mappings of a file that a library has made and does not show. The result must go
  /// before they do. `probe` is the caller's own mapping of that file. It finds none without /proc.
  /// Those shorter than `least_bytes` are someone else's, who may remove them at any time.
  static std::vector<Mapping> others_like(const Mapping& probe, std::size_t least_bytes,
                                          const Ending& ending);

  /// While this lives, a page that faults on this thread reads as zeros. So it is only for code
  /// that is safe on any bytes, and that asks faulted() before it believes what it has read.
  class Reading {
   public:
    explicit Reading(const MappingWatch& watch) : slot_(*watch.slot_), outer_(being_read) {
      being_read = &slot_;
      std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    ~Reading() {
      if (faulted()) [[unlikely]]
        slot_.remove_zeros();
      being_read = outer_;
    }
    Reading(const Reading&) = delete;
    Reading& operator=(const Reading&) = delete;

    /// Whether any thread has ever been given zeros in this mapping.
    bool faulted() const {
      std::atomic_signal_fence(std::memory_order_seq_cst);
      return slot_.faulted.load(std::memory_order_relaxed);
    }

   private:
    const Slot& slot_;
    const Slot* outer_;
  };

 private:
  friend struct BusHandler;

  /// Slots are reused but never freed, so the handler can go through them without a lock.
  struct Slot {
    void remove_zeros() const;

    std::atomic<bool> taken = true;
    std::atomic<bool> faulted = false;
    std::atomic<std::uintptr_t> begin = 0;
    /// It is set last and cleared first.
    std::atomic<std::uintptr_t> end = 0;
    /// If not 0, the only thread whose faults count.
    std::atomic<long> thread = 0;
    int descriptor = -1;
    Ending ending;
    Slot* next = nullptr;
  };

  // Under any other model, a thread's first use may allocate, which a signal handler must not.
  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local const Slot* being_read =
      nullptr;

  Mapping mapping_;
  Slot* slot_;
};

}  // namespace wakedb::detail
