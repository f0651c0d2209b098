#pragma once

#include <sys/mman.h>

#include <functional>
#include <memory>
#include <new>
#include <stdexcept>

namespace wakedb::testing {

/// A function running in a forked process, which is killed if this object goes first.
class Child {
 public:
  /// The process exits with 0 if `body` returns, and prints the exception and exits with 1 if not.
  explicit Child(const std::function<void()>& body);
  ~Child() { kill(); }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  void signal(int number) const;
  /// These return the exit code as a shell gives it: 137 if it was still running when killed.
  int kill();
  int wait();

 private:
  int id_;
  int exit_code_ = 0;
};

/// An object that children forked later share with this process.
template <typename T>
std::shared_ptr<T> make_shared_with_children() {
  void* memory =
      ::mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::runtime_error("cannot map shared memory");
  return {new (memory) T(), [](T* object) { ::munmap(object, sizeof(T)); }};
}

/// Lets a child mount file systems that nobody else sees. False if the machine forbids it.
bool enter_own_mount_namespace();
/// Gives a child an empty network that it may configure. False if the machine forbids it.
bool enter_own_network_namespace();

/// An assertion for a child, where gtest's own would go unseen.
inline void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

}  // namespace wakedb::testing
