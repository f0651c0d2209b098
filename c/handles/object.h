#pragma once

#include <cstddef>

namespace wakedb::c {

/// Anything that wakedb_free() takes: a handle, a result or an error.
class Object {
 public:
  Object();
  virtual ~Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  /// It came through fork(). Its locks may be held by threads that are gone, and what it holds is
  /// the parent's, so it may be neither used nor cleaned up.
  bool inherited() const;
  virtual void release() noexcept { delete this; }

 private:
  const unsigned generation_;
};

/// What lies just before each struct that C is given.
struct Tag {
  /// Null if the struct is only a part of some result.
  Object* owner = nullptr;
  /// The C++ value that it shows, for the calls that take the struct back.
  const void* source = nullptr;
};

template <typename Public>
struct Face {
  static_assert(sizeof(Tag) % alignof(Public) == 0);
  Tag tag = {};
  Public value = {};
};

inline const Tag& tag_of(const void* given) {
  return *reinterpret_cast<const Tag*>(static_cast<const std::byte*>(given) - sizeof(Tag));
}

/// Marks this thread as being in one of the program's functions, which wakedb has called.
class Callback {
 public:
  /// `actor` is the default for the transactions that begin meanwhile.
  explicit Callback(const char* actor = nullptr);
  ~Callback();
  Callback(const Callback&) = delete;
  Callback& operator=(const Callback&) = delete;

  static bool is_running();
  static const char* actor();

 private:
  const char* const actor_;
  const Callback* const outer_;
};

/// Holds a program's `context` for its functions, and releases it at the end.
class Context {
 public:
  Context(void* pointer, void (*release)(void*)) : pointer_(pointer), release_(release) {}
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  void* pointer() const { return pointer_; }

 private:
  void* const pointer_;
  void (*const release_)(void*);
};

}  // namespace wakedb::c
