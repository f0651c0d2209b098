#include "support/child.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <optional>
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

/// How often each of the other threads has gone to sleep. Empty if any is awake.
std::optional<std::string> sleeps_of_other_threads() {
  std::string sleeps;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    if (thread.path().filename() == std::to_string(::gettid())) continue;
    std::ifstream status(thread.path() / "status");
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("State:") && line.find("sleeping") == std::string::npos) return {};
      if (line.starts_with("voluntary_ctxt_switches:")) sleeps += line;
    }
  }
  return sleeps;
}

/// GCC's AddressSanitizer does not take its allocator's locks around a fork, so a child would wait
/// for ever for one that another thread held. This keeps only a child that was made while all the
/// other threads slept, unless they never do.
int fork_while_others_sleep() {
  constexpr int most_tries = 2000;
  const auto may_start = make_shared_with_children<std::atomic<bool>>();
  for (int tries = 0; tries < most_tries; ++tries, ::usleep(100)) {
    const std::optional<std::string> before = sleeps_of_other_threads();
    if (!before) continue;
    const int id = ::fork();
    if (id == 0) ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (id == 0 && !*may_start) ::usleep(50);
    if (id <= 0 || sleeps_of_other_threads() == before) {
      *may_start = true;
      return id;
    }
    ::kill(id, SIGKILL);
    ::waitpid(id, nullptr, 0);
  }
  return ::fork();
}

}  // namespace

Child::Child(const std::function<void()>& body)
    : id_(sanitized && !thread_sanitized ? fork_while_others_sleep() : ::fork()) {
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
