#include "program/run_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wakedb/error.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <system_error>

#include "program/descriptor.h"

namespace wakedb::program {
namespace {

constexpr std::size_t kept_error_bytes = 4096;
constexpr int child_check_ms = 50;
// Clear of those that scripts use.
constexpr int lock_descriptor = 101;

[[noreturn]] void fail_to_run(std::string_view what, int error = errno) {
  throw Error(ErrorCode::io,
              fmt::format("cannot {}: {}", what, std::generic_category().message(error)));
}

// A file rather than a pipe, so that a program which never reads it blocks nobody.
void store_input(Descriptor& file, std::string_view input) {
  file.reset(::memfd_create("input", MFD_CLOEXEC));
  if (!file) fail_to_run("store a program's input");
  for (std::size_t done = 0; done < input.size();) {
    const ssize_t count =
        ::pwrite(file.get(), input.data() + done, input.size() - done, static_cast<off_t>(done));
    if (count < 0) fail_to_run("store a program's input");
    done += static_cast<std::size_t>(count);
  }
}

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_run("make a pipe");
    reader.reset(ends[0]);
    writer.reset(ends[1]);
  }

  // Appends what the pipe holds now. `events` are from poll(), and tell when it has ended.
  void take(std::string& text, short events) {
    int available = 0;
    if (!reader || ::ioctl(reader.get(), FIONREAD, &available) != 0) return;
    if (available == 0) {
      if ((events & POLLHUP) != 0) reader.reset();
      return;
    }
    const std::size_t start = text.size();
    text.resize(start + static_cast<std::size_t>(available));
    const ssize_t count = ::read(reader.get(), text.data() + start, text.size() - start);
    if (count < 0) fail_to_run("read a program's output");
    text.resize(start + static_cast<std::size_t>(count));
  }

  Descriptor reader;
  Descriptor writer;
};

pid_t spawn(const std::vector<std::string>& arguments, const std::array<int, 3>& streams,
            const std::optional<CallLock::Share>& share) {
  std::vector<char*> pointers;
  for (const std::string& argument : arguments) {
    if (argument.find('\0') != std::string::npos)
      fail_to_run("pass a zero byte to a program", EINVAL);
    pointers.push_back(const_cast<char*>(argument.c_str()));
  }
  pointers.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  int next = 0;
  for (const int stream : streams) ::posix_spawn_file_actions_adddup2(&actions, stream, next++);
  if (share) {
    ::posix_spawn_file_actions_adddup2(&actions, share->descriptor(), next);
    ::posix_spawn_file_actions_addclosefrom_np(&actions, next + 1);
    ::posix_spawn_file_actions_adddup2(&actions, next, lock_descriptor);
    ::posix_spawn_file_actions_addclose(&actions, next);
  } else {
    ::posix_spawn_file_actions_addclosefrom_np(&actions, next);
  }

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(
      &attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  pid_t id = 0;
  const int error =
      ::posix_spawnp(&id, arguments.at(0).c_str(), &actions, &attributes, pointers.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail_to_run("run " + arguments[0], error);
  return id;
}

// Killed, with its group, unless it was seen to end. Until it is reaped nobody else gets its id.
class Child {
 public:
  explicit Child(pid_t id) : id_(id), ended_(static_cast<int>(::syscall(SYS_pidfd_open, id, 0))) {}
  ~Child() {
    if (id_ < 0) return;
    ::kill(-id_, SIGKILL);
    ::kill(id_, SIGKILL);
    while (::waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Readable once it has ended. An old kernel gives -1, and then the end is noticed a little later.
  int ended() const { return ended_.get(); }

  std::optional<int> exit_code() {
    int status = 0;
    const pid_t reaped = ::waitpid(id_, &status, WNOHANG);
    if (reaped == 0) return std::nullopt;
    id_ = -1;
    if (reaped < 0) fail_to_run("learn how a program ended");
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }

 private:
  pid_t id_;
  Descriptor ended_;
};

bool is_executable(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         ::access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::string check_runnable(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (is_executable(name)) return name;
    throw Error(ErrorCode::not_found, fmt::format("\"{}\" is not an executable file", name));
  }
  const char* path = std::getenv("PATH");
  std::istringstream directories(std::string(path != nullptr ? path : "/bin:/usr/bin") + ":");
  for (std::string directory; std::getline(directories, directory, ':');) {
    std::string file = fmt::format("{}/{}", directory.empty() ? "." : directory, name);
    if (is_executable(file)) return file;
  }
  throw Error(ErrorCode::not_found, fmt::format("there is no program \"{}\" in PATH", name));
}

std::string RunResult::describe() const {
  const std::string words = err.substr(0, err.find_last_not_of(" \t\r\n") + 1);
  return fmt::format("exited with {}{}{}", exit_code, words.empty() ? "" : ": ", words);
}

RunResult run_process(const std::vector<std::string>& arguments, const RunOptions& options) {
  std::optional<CallLock::Share> share;
  if (options.lock != nullptr) share.emplace(*options.lock, options.timeout, options.stop);
  const auto deadline = std::chrono::steady_clock::now() + options.timeout;
  const auto check_stop = [&] {
    if (!options.stop.stop_requested()) return;
    throw Error(ErrorCode::timed_out, fmt::format("{} was stopped", arguments.at(0)));
  };
  check_stop();
  Descriptor input;
  store_input(input, options.input);
  Pipe out;
  Pipe err;
  Child child(spawn(arguments, {input.get(), out.writer.get(), err.writer.get()}, share));
  out.writer.reset();
  err.writer.reset();

  RunResult result;
  while (true) {
    std::array<pollfd, 3> watched{
        {{out.reader.get(), POLLIN, 0}, {err.reader.get(), POLLIN, 0}, {child.ended(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), child_check_ms);
    // In this order, so that all that an ended program wrote is read.
    const std::optional<int> exit_code = child.exit_code();
    out.take(result.out, watched[0].revents);
    err.take(result.err, watched[1].revents);

    if (result.err.size() > kept_error_bytes) {
      result.err.erase(0, result.err.size() - kept_error_bytes);
    }
    if (result.out.size() > options.max_output_bytes) {
      throw Error(ErrorCode::limit_exceeded, fmt::format("{} printed more than {} bytes",
                                                         arguments[0], options.max_output_bytes));
    }
    if (exit_code) {
      result.exit_code = *exit_code;
      return result;
    }
    check_stop();
    if (std::chrono::steady_clock::now() >= deadline) {
      throw Error(ErrorCode::timed_out, fmt::format("{} did not finish within {} ms", arguments[0],
                                                    options.timeout.count()));
    }
  }
}

}  // namespace wakedb::program
