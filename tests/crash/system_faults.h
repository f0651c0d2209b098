#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace wakedb::testing {

// A program that links this has its own versions of the C library's file calls, through which both
// wakedb and LMDB then pass.

struct Fault {
  enum class Kind {
    io_error,
    no_space,
    /// A write stops half way, and the next call finds the disk full. Other calls find it full.
    short_write,
    /// Every call is interrupted or stops early, and nothing fails.
    stutter,
  };

  Kind kind = Kind::io_error;
  /// How many calls succeed first.
  std::uint64_t after = 0;
  /// Every later call fails too.
  bool persistent = false;
  /// The one function that it concerns, if not all.
  std::string_view only = {};
};

/// While it lives, it makes calls on files fail in all threads. There may be one at a time.
class SystemFaults {
 public:
  explicit SystemFaults(const Fault& fault);
  ~SystemFaults();
  SystemFaults(const SystemFaults&) = delete;
  SystemFaults& operator=(const SystemFaults&) = delete;

  /// The name of the first call that met the fault, or empty if none has yet.
  std::string struck() const;
};

}  // namespace wakedb::testing
