#include "os/ready_signal.h"

#include <sys/eventfd.h>

#include <cerrno>

#include "os/system_error.h"

namespace wakedb::detail {

ReadySignal::ReadySignal() : descriptor_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!descriptor_) throw_system_error(errno, "create", "an event descriptor");
}

void ReadySignal::raise() { ::eventfd_write(number(), 1); }

void ReadySignal::clear() {
  eventfd_t count = 0;
  ::eventfd_read(number(), &count);
}

}  // namespace wakedb::detail
