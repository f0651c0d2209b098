#include "os/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "os/system_error.h"

namespace wakedb::detail {

Descriptor::Descriptor(int number) : number_(number) {
  if (number < 0 || number > STDERR_FILENO) return;
  number_ = ::fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  const int error = errno;
  ::close(number);
  if (number_ < 0) throw_system_error(error, "duplicate", "a descriptor");
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

Descriptor Descriptor::open(const std::string& path, int flags) {
  const int number = ::open(path.c_str(), flags | O_CLOEXEC);
  if (number < 0 && errno != ENOENT) throw_system_error(errno, "open", path);
  return Descriptor(number);
}

StandardStreamsHeld::StandardStreamsHeld() {
  // A descriptor opened with O_PATH can be neither read nor written, like a closed one.
  int number = -1;
  while ((number = ::open("/", O_PATH | O_CLOEXEC)) >= 0 && number <= STDERR_FILENO) {
    held_.at(static_cast<std::size_t>(number)) = true;
  }
  if (number >= 0) ::close(number);
}

StandardStreamsHeld::~StandardStreamsHeld() {
  for (std::size_t number = 0; number < held_.size(); ++number) {
    if (held_.at(number)) ::close(static_cast<int>(number));
  }
}

}  // namespace wakedb::detail
