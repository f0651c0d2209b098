#pragma once

#include <array>
#include <string>
#include <utility>

namespace wakedb::detail {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  /// Takes `number`, which may be -1. It is moved clear of 0, 1 and 2, so that a program whose
  /// standard streams are closed cannot print into a database.
  explicit Descriptor(int number);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  /// Opens with close-on-exec. Empty if there is no such file; other failures throw.
  static Descriptor open(const std::string& path, int flags);

  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// Occupies those of descriptors 0, 1 and 2 that are closed, for as long as it lives, so that a
/// library which opens files meanwhile is not given them.
class StandardStreamsHeld {
 public:
  StandardStreamsHeld();
  ~StandardStreamsHeld();
  StandardStreamsHeld(const StandardStreamsHeld&) = delete;
  StandardStreamsHeld& operator=(const StandardStreamsHeld&) = delete;

 private:
  std::array<bool, 3> held_{};
};

}  // namespace wakedb::detail
