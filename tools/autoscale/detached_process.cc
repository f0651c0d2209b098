#include "detached_process.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <set>
#include <stdexcept>
#include <thread>

#include "marked_processes.h"
#include "program/descriptor.h"

namespace wakedb::autoscale {
namespace {

using program::Descriptor;
using program::fail_to;

constexpr int report_descriptor = 3;
// Above those that shell scripts redirect.
constexpr int lock_descriptor = 100;
constexpr std::chrono::seconds kill_patience{5};

struct flock whole_file() {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  return lock;
}

bool take_lock(int file) {
  struct flock lock = whole_file();
  return ::fcntl(file, F_SETLK, &lock) == 0;
}

std::vector<char*> null_ended_pointers(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// What follows, down to become_server(), runs between fork and exec in a copy of a threaded
// process, so it makes only system calls.

[[noreturn]] void report_failure(int report) {
  const int error = errno;
  ::_exit(::write(report, &error, sizeof error) < 0 ? 2 : 1);
}

bool open_as(int number, const char* path, int flags) {
  const int file = ::open(path, flags, 0600);
  return file == number || (file >= 0 && ::dup2(file, number) == number && ::close(file) == 0);
}

void close_from(int first) {
  if (::close_range(static_cast<unsigned>(first), ~0U, 0) == 0) return;
  for (int number = ::getdtablesize() - 1; number >= first; --number) ::close(number);
}

void reset_signals() {
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

[[noreturn]] void become_server(char* const* words, char* const* environment, const char* lock_path,
                                const char* log_path, int report) {
  ::setsid();
  reset_signals();
  if (report != report_descriptor && ::dup3(report, report_descriptor, O_CLOEXEC) < 0) {
    report_failure(report);
  }
  close_from(report_descriptor + 1);
  if (!open_as(lock_descriptor, lock_path, O_RDWR)) report_failure(report_descriptor);

  // A start that was begun before a crash may be racing with this one, or with a removal.
  if (!take_lock(lock_descriptor)) {
    if (errno == EAGAIN || errno == EACCES) ::_exit(0);
    report_failure(report_descriptor);
  }
  struct stat status{};
  if (::fstat(lock_descriptor, &status) != 0) report_failure(report_descriptor);
  if (status.st_size > 0 || status.st_nlink == 0) ::_exit(0);

  if (::ftruncate(lock_descriptor, 1) == 0 && open_as(STDIN_FILENO, "/dev/null", O_RDONLY) &&
      open_as(STDOUT_FILENO, log_path, O_WRONLY | O_CREAT | O_APPEND) &&
      ::dup2(STDOUT_FILENO, STDERR_FILENO) >= 0) {
    ::execve(words[0], words, environment);
  }
  report_failure(report_descriptor);
}

}  // namespace

DetachedProcess::State DetachedProcess::state() const {
  // The mark is read first. It comes after the lock, so a mark and then no lock is a death.
  struct stat status{};
  if (::stat(lock_path_.c_str(), &status) != 0 && errno != ENOENT) fail_to("read " + lock_path_);
  if (status.st_size == 0) return State::unstarted;
  return id() ? State::running : State::ended;
}

std::optional<int> DetachedProcess::id() const {
  const Descriptor file(::open(lock_path_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) return std::nullopt;
  struct flock lock = whole_file();
  if (!file || ::fcntl(file.get(), F_GETLK, &lock) != 0) fail_to("read " + lock_path_);
  if (lock.l_type == F_UNLCK) return std::nullopt;
  return lock.l_pid;
}

void DetachedProcess::reserve() const {
  const Descriptor file(::open(lock_path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file) fail_to("create " + lock_path_);
}

void DetachedProcess::start(const std::vector<std::string>& words,
                            const std::string& log_path) const {
  const std::vector<std::string> environment = environment_with_mark(name());
  const std::vector<char*> word_pointers = null_ended_pointers(words);
  const std::vector<char*> environment_pointers = null_ended_pointers(environment);

  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_to("make a pipe");
  const Descriptor reports(ends[0]);
  {
    const Descriptor report(ends[1]);
    const pid_t child = ::fork();
    if (child < 0) fail_to("start " + words[0]);
    if (child == 0) {
      // The server is a grandchild, which this process need never reap.
      const pid_t server = ::_Fork();
      if (server < 0) report_failure(report.get());
      if (server > 0) ::_exit(0);
      become_server(word_pointers.data(), environment_pointers.data(), lock_path_.c_str(),
                    log_path.c_str(), report.get());
    }
    TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));
  }
  int error = 0;
  if (TEMP_FAILURE_RETRY(::read(reports.get(), &error, sizeof error)) <= 0) return;
  errno = error;
  fail_to("start " + words[0]);
}

void DetachedProcess::remove(std::chrono::milliseconds grace) const {
  if (!signal_and_wait(SIGTERM, grace) && !signal_and_wait(SIGKILL, kill_patience)) {
    throw std::runtime_error("its process is still running");
  }
  const Descriptor file(::open(lock_path_.c_str(), O_RDWR | O_CLOEXEC));
  if (!file && errno == ENOENT) return;
  if (!file) fail_to("open " + lock_path_);
  // Under the lock, so that a start that is still on its way finds the file gone.
  if (!take_lock(file.get())) throw std::runtime_error("its process is still running");
  if (::unlink(lock_path_.c_str()) != 0) fail_to("remove " + lock_path_);
}

std::string DetachedProcess::name() const { return std::filesystem::path(lock_path_).filename(); }

std::optional<int> DetachedProcess::signal_group(int signal) const {
  const std::optional<int> holder = id();
  if (!holder) return std::nullopt;
  // The kernel gives 0 for a holder in another PID namespace. A server leads its own session, so
  // any other holder was not started here.
  if (*holder <= 1 || ::getsid(*holder) != *holder) {
    if (!id()) return std::nullopt;
    throw std::runtime_error(lock_path_ + " is locked by a process that is not within reach");
  }
  if (::kill(-*holder, signal) != 0 && errno != ESRCH) fail_to("signal its process");
  return holder;
}

// The server has the first chance to end what it started. Whatever is left after it gets the signal
// once, since many programs take a second SIGTERM as an order to skip their cleanup.
bool DetachedProcess::signal_and_wait(int signal, std::chrono::milliseconds patience) const {
  const std::optional<int> group = signal_group(signal);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  std::set<int> signalled;
  while (true) {
    const bool running = id().has_value();
    if (!running) {
      const std::vector<int> left = marked_processes(name());
      if (left.empty()) return true;
      for (const int process : left) {
        if (::getpgid(process) != group && signalled.insert(process).second)
          ::kill(process, signal);
      }
    }
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(running ? 5 : 50));
  }
}

}  // namespace wakedb::autoscale
