#include "support/child.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <string>

#include "support/sanitizers.h"

namespace wakedb::testing {
namespace {

/// A thread's id is the address of its stack, and a child reuses the stacks of its parent's
/// threads. ThreadSanitizer takes those for alive, and stops the child when it joins a thread with
/// such an id. Much larger stacks cannot lie in the same places.
void avoid_stacks_of_parent() {
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, std::size_t{128} << 20U);
  ::pthread_setattr_default_np(&attributes);
  ::pthread_attr_destroy(&attributes);
}

}  // namespace

Child::Child(const std::function<void()>& body) : id_(::fork()) {
  if (id_ < 0) throw std::runtime_error("cannot fork");
  if (id_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (thread_sanitized) avoid_stacks_of_parent();
  try {
    body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "child: %s\n", error.what());
    ::_exit(1);
  }
  ::_exit(0);
}

void Child::signal(int number) const {
  if (id_ > 0) ::kill(id_, number);
}

int Child::kill() {
  signal(SIGKILL);
  return wait();
}

int Child::wait() {
  if (id_ <= 0) return exit_code_;
  int status = 0;
  while (::waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
  exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return exit_code_;
}

namespace {

// Without the right to make one, it becomes root of a user namespace first.
bool enter_own_namespace(int kind) {
  const std::string user = std::to_string(::geteuid());
  const std::string group = std::to_string(::getegid());
  if (::unshare(kind) == 0) return true;
  if (::unshare(CLONE_NEWUSER | kind) != 0) return false;
  std::ofstream("/proc/self/setgroups") << "deny";
  std::ofstream("/proc/self/uid_map") << "0 " + user + " 1";
  std::ofstream("/proc/self/gid_map") << "0 " + group + " 1";
  return true;
}

}  // namespace

bool enter_own_mount_namespace() {
  return enter_own_namespace(CLONE_NEWNS) &&
         ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

bool enter_own_network_namespace() { return enter_own_namespace(CLONE_NEWNET) && ::geteuid() == 0; }

}  // namespace wakedb::testing
