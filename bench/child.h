#pragma once

#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace wakedb::bench {

/// Thrown by a Child's waits once the user has asked the program to end. It is no std::exception,
/// so that it is never taken for the failure of one run.
struct Interrupted {
  int signal = 0;
};

/// Makes SIGINT and SIGTERM throw Interrupted, so that the program can remove its files.
void catch_interrupts();

/// A forked process that runs one function. It is killed if this object, or its parent, ends first.
class Child {
 public:
  /// Passes a message to the parent.
  using Send = std::function<void(std::string_view)>;

  explicit Child(const std::function<void(const Send&)>& body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// The next message, or nothing once the function has returned. Throws std::runtime_error if the
  /// function threw or the process died.
  std::optional<std::string> receive();
  /// The same, where a message must come.
  std::string expect();
  /// Waits for the function to return.
  void wait();

 private:
  int reap();

  int id_ = 0;
  std::FILE* messages_ = nullptr;
};

}  // namespace wakedb::bench
