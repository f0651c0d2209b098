#include "handles/object.h"

#include <pthread.h>
#include <wakedb/wakedb_c.h>

#include <atomic>
#include <new>
#include <utility>

namespace wakedb::c {
namespace {

std::atomic<unsigned> forks = 0;
thread_local const Callback* innermost_callback = nullptr;

void enter_child() {
  ++forks;
  innermost_callback = nullptr;
}

}  // namespace

Object::Object() : generation_(forks.load(std::memory_order_relaxed)) {
  static const int failure = ::pthread_atfork(nullptr, nullptr, enter_child);
  if (failure != 0) throw std::bad_alloc();
}

bool Object::inherited() const { return generation_ != forks.load(std::memory_order_relaxed); }

Callback::Callback(const char* actor)
    : actor_(actor), outer_(std::exchange(innermost_callback, this)) {}

Callback::~Callback() { innermost_callback = outer_; }

bool Callback::is_running() { return innermost_callback != nullptr; }

const char* Callback::actor() { return is_running() ? innermost_callback->actor_ : nullptr; }

Context::~Context() {
  const Callback callback;
  if (release_ != nullptr) release_(pointer_);
}

}  // namespace wakedb::c

void wakedb_free(const void* object) {
  wakedb::c::Object* owner = object != nullptr ? wakedb::c::tag_of(object).owner : nullptr;
  if (owner != nullptr && !owner->inherited()) owner->release();
}
