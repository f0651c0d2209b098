#include "calls/feed.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace wakedb::c {

LastingDescriptor::~LastingDescriptor() {
  if (number_ >= 0) ::close(number_);
}

int LastingDescriptor::copy_of(int original) {
  if (number_ < 0) number_ = ::fcntl(original, F_DUPFD_CLOEXEC, 0);
  if (number_ >= 0) return number_;
  const std::string reason = std::generic_category().message(errno);
  throw Error(ErrorCode::io, "cannot copy an event descriptor: " + reason);
}

void LastingDescriptor::make_readable() const {
  if (number_ >= 0) ::eventfd_write(number_, 1);
}

}  // namespace wakedb::c
