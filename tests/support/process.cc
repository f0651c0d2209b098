#include "support/process.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace wakedb::testing {
namespace {

using std::chrono::steady_clock;

constexpr uid_t nobody = 65534;

struct Channel {
  int reader = -1;
  int writer = -1;
};

int checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

void close_descriptor(int& descriptor) {
  if (descriptor >= 0) ::close(std::exchange(descriptor, -1));
}

Channel make_pipe() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe2");
  return {ends[0], ends[1]};
}

Channel make_output(const ProcessOptions& options) {
  if (!options.output_path.empty()) {
    return {-1, checked(::open(options.output_path.c_str(), O_WRONLY | O_CLOEXEC), "open")};
  }
  if (!options.terminal) return make_pipe();
  Channel terminal;
  termios raw{};
  ::cfmakeraw(&raw);
  const winsize size{40, 100, 0, 0};
  checked(::openpty(&terminal.reader, &terminal.writer, nullptr, &raw, &size), "openpty");
  for (const int end : {terminal.reader, terminal.writer}) ::fcntl(end, F_SETFD, FD_CLOEXEC);
  return terminal;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (std::size_t index = 0; index < texts.size(); ++index) pointers[index] = texts[index].data();
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& added) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const std::string& entry : added) {
    const std::string name = entry.substr(0, entry.find('=') + 1);
    std::erase_if(entries, [&](const std::string& old) { return old.starts_with(name); });
    entries.push_back(entry);
  }
  return entries;
}

[[noreturn]] void become_program(char** arguments, char** environment, bool unprivileged) {
  std::signal(SIGPIPE, SIG_DFL);
  if (unprivileged && ::geteuid() == 0) {
    // Opened first, because the build directory may be closed to other users.
    const int program = ::open(arguments[0], O_RDONLY | O_CLOEXEC);
    if (::setgroups(0, nullptr) == 0 && ::setgid(nobody) == 0 && ::setuid(nobody) == 0) {
      ::fexecve(program, arguments, environment);
    }
  } else {
    ::execvpe(arguments[0], arguments, environment);
  }
  ::_exit(127);
}

void drain(int& descriptor, std::string& text) {
  std::array<char, 65536> block;
  const ssize_t count = ::read(descriptor, block.data(), block.size());
  if (count > 0) {
    text.append(block.data(), static_cast<std::size_t>(count));
  } else if (count == 0 || errno != EINTR) {
    close_descriptor(descriptor);
  }
}

}  // namespace

Process::Process(std::vector<std::string> arguments, const ProcessOptions& options)
    : name_(arguments.at(0)) {
  std::signal(SIGPIPE, SIG_IGN);
  std::vector<std::string> environment = environment_with(options.environment);
  std::vector<char*> argument_pointers = pointers_to(arguments);
  std::vector<char*> environment_pointers = pointers_to(environment);
  const Channel input = make_pipe();
  const Channel output = make_output(options);
  const Channel errors = make_pipe();

  id_ = checked(::fork(), "fork");
  if (id_ == 0) {
    ::dup2(input.reader, STDIN_FILENO);
    ::dup2(output.writer, STDOUT_FILENO);
    ::dup2(errors.writer, STDERR_FILENO);
    become_program(argument_pointers.data(), environment_pointers.data(), options.unprivileged);
  }
  for (const int end : {input.reader, output.writer, errors.writer}) ::close(end);
  input_ = input.writer;
  output_ = output.reader;
  errors_ = errors.reader;
  ::fcntl(input_, F_SETFL, O_NONBLOCK);
}

Process::~Process() {
  if (id_ > 0) {
    signal(SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }
  for (int* descriptor : {&input_, &output_, &errors_}) close_descriptor(*descriptor);
}

void Process::exchange(std::string_view& input, Instant deadline) {
  if (steady_clock::now() > deadline) {
    throw std::runtime_error("timed out waiting for " + name_ + ", which said: " + seen_.err);
  }
  std::array<pollfd, 3> streams{
      {{input.empty() ? -1 : input_, POLLOUT, 0}, {output_, POLLIN, 0}, {errors_, POLLIN, 0}}};
  const int slice_ms = output_ < 0 && errors_ < 0 ? 1 : 50;
  if (::poll(streams.data(), streams.size(), slice_ms) <= 0) return;
  if (streams[0].revents != 0) {
    const ssize_t count = ::write(input_, input.data(), input.size());
    if (count >= 0) input.remove_prefix(static_cast<std::size_t>(count));
    if (count < 0 && errno == EPIPE) close_input();
  }
  if (streams[1].revents != 0) drain(output_, seen_.out);
  if (streams[2].revents != 0) drain(errors_, seen_.err);
}

bool Process::write(std::string_view text, Timeout timeout) {
  const Instant deadline = steady_clock::now() + timeout;
  while (!text.empty() && input_ >= 0) exchange(text, deadline);
  return text.empty();
}

std::optional<std::string> Process::read_line(Timeout timeout) {
  const Instant deadline = steady_clock::now() + timeout;
  std::string_view nothing;
  while (seen_.out.find('\n') == std::string::npos) {
    if (output_ < 0) return std::nullopt;
    exchange(nothing, deadline);
  }
  std::string line = seen_.out.substr(0, seen_.out.find('\n'));
  seen_.out.erase(0, line.size() + 1);
  return line;
}

void Process::close_input() { close_descriptor(input_); }

void Process::close_output() { close_descriptor(output_); }

void Process::signal(int number) const {
  if (id_ > 0) ::kill(id_, number);
}

Finished Process::wait(Timeout timeout) {
  const Instant deadline = steady_clock::now() + timeout;
  std::string_view nothing;
  while (output_ >= 0 || errors_ >= 0) exchange(nothing, deadline);
  if (id_ > 0) {
    int status = 0;
    while (checked(::waitpid(id_, &status, WNOHANG), "waitpid") == 0) exchange(nothing, deadline);
    id_ = -1;
    seen_.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return seen_;
}

Finished run(std::vector<std::string> arguments, std::string_view input,
             const ProcessOptions& options) {
  Process process(std::move(arguments), options);
  process.write(input);
  process.close_input();
  return process.wait();
}

}  // namespace wakedb::testing
