#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace wakedb::autoscale {

/// Throws errno as std::system_error.
[[noreturn]] inline void fail_to(const std::string& action) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot " + action);
}

/// Owns a file descriptor, or holds -1.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

}  // namespace wakedb::autoscale
