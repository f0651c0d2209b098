#pragma once

#include "os/directory.h"

namespace wakedb::detail {

/// Tells writers, while it lives, that a trim would free no space because someone keeps all the log
/// mapped. They then give up no history to make room.
class LogPin {
 public:
  explicit LogPin(const Location& location) : locks_(location / names::identity, false) {
    locks_.try_shared(Lock::pinning);
  }

 private:
  LockFile locks_;
};

}  // namespace wakedb::detail
