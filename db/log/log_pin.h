#pragma once

#include "os/directory.h"

namespace wakedb::detail {

/// Tells writers, while it lives, that a trim would free no space because someone keeps all the log
/// mapped. They then give up no history to make room.
class LogPin {
 public:
  explicit LogPin(const Location& location) : LogPin(location / names::identity) {}
  /// Also for a database that is still being made.
  explicit LogPin(const Directory& directory) : LogPin(directory.locks().path()) {}

 private:
  explicit LogPin(const std::string& identity) : locks_(identity, false) {
    locks_.try_shared(Lock::pinning);
  }

  LockFile locks_;
};

}  // namespace wakedb::detail
