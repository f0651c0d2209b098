#include "os/fork_guard.h"

#include <pthread.h>
#include <wakedb/error.h>

#include <vector>

#include "os/system_error.h"

namespace wakedb::detail {
namespace {

std::mutex fork_mutex;

std::vector<Descriptor*>& doomed_descriptors() {
  // Never destroyed: a database in static storage may still use it at exit.
  static auto* const descriptors = new std::vector<Descriptor*>;
  return *descriptors;
}

}  // namespace

ForkGuard::ForkGuard() : generation_(current_generation.load()) {
  static const int result =
      ::pthread_atfork([] { fork_mutex.lock(); }, [] { fork_mutex.unlock(); }, enter_child);
  if (result != 0) throw_system_error(result, "register", "a fork handler");
}

void ForkGuard::enter_child() {
  ++current_generation;
  for (Descriptor* descriptor : doomed_descriptors()) *descriptor = Descriptor();
  doomed_descriptors().clear();
  fork_mutex.unlock();
}

void ForkGuard::refuse() {
  throw Error(ErrorCode::misuse,
              "this database was opened before fork(); the child must open its own handle");
}

std::unique_lock<std::mutex> ForkGuard::hold_forks() {
  const ForkGuard registers_the_handlers;
  return std::unique_lock(fork_mutex);
}

void ForkGuard::close_in_children(Descriptor& descriptor) {
  doomed_descriptors().push_back(&descriptor);
}

void ForkGuard::forget(Descriptor& descriptor) { std::erase(doomed_descriptors(), &descriptor); }

}  // namespace wakedb::detail
