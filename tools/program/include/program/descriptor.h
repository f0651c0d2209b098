#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace wakedb::program {

/// Throws errno as std::system_error.
[[noreturn]] inline void fail_to(const std::string& action) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot " + action);
}

/// Owns a file descriptor, or holds -1.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  ~Descriptor() { reset(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  /// Closes what it holds, and takes `number` instead.
  void reset(int number = -1) {
    if (const int old = std::exchange(number_, number); old >= 0) ::close(old);
  }

 private:
  int number_;
};

}  // namespace wakedb::program
