#pragma once

#include "os/descriptor.h"

namespace wakedb::detail {

/// A descriptor that poll() reports readable from raise() until clear(). Any thread may call it.
class ReadySignal {
 public:
  ReadySignal();

  int number() const { return descriptor_.number(); }
  void raise();
  void clear();

 private:
  Descriptor descriptor_;
};

}  // namespace wakedb::detail
