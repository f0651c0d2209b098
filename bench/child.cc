#include "child.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "require.h"

namespace wakedb::bench {
namespace {

// On the pipe, each message begins with one of these and ends with a zero byte.
constexpr char ordinary = '+';
constexpr char failure = '!';

volatile std::sig_atomic_t interrupted_by = 0;

void handle_interrupts(void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
}

void throw_if_interrupted() {
  if (interrupted_by != 0) throw Interrupted{interrupted_by};
}

[[noreturn]] void be_child(int pipe, const std::function<void(const Child::Send&)>& body) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  handle_interrupts(SIG_DFL);
  const auto send = [pipe](char kind, std::string_view text) {
    const std::string message = kind + std::string(text) + '\0';
    if (::write(pipe, message.data(), message.size()) < 0) ::_exit(1);
  };
  try {
    body([&](std::string_view text) { send(ordinary, text); });
  } catch (const std::exception& error) {
    send(failure, error.what());
  } catch (...) {
    ::_exit(1);
  }
  // Destructors and buffered output belong to the parent.
  ::_exit(0);
}

}  // namespace

void catch_interrupts() {
  handle_interrupts([](int signal) { interrupted_by = signal; });
}

Child::Child(const std::function<void(const Send&)>& body) {
  throw_if_interrupted();
  std::array<int, 2> pipe{};
  require_call(::pipe(pipe.data()) == 0, "cannot make a pipe");
  id_ = ::fork();
  require_call(id_ >= 0, "cannot start a process");
  if (id_ == 0) be_child(pipe[1], body);
  ::close(pipe[1]);
  messages_ = ::fdopen(pipe[0], "r");
  require_call(messages_ != nullptr, "cannot read a pipe");
}

Child::~Child() {
  if (id_ != 0) {
    ::kill(id_, SIGKILL);
    reap();
  }
  std::fclose(messages_);
}

std::optional<std::string> Child::receive() {
  throw_if_interrupted();
  const int kind = std::fgetc(messages_);
  throw_if_interrupted();
  if (kind == EOF) {
    const int status = id_ == 0 ? 0 : reap();
    if (WIFSIGNALED(status)) {
      throw std::runtime_error(fmt::format("a process died: {}", ::strsignal(WTERMSIG(status))));
    }
    require(status == 0, "a process failed");
    return std::nullopt;
  }
  std::string text;
  for (int byte = 0; (byte = std::fgetc(messages_)) > 0;) text += static_cast<char>(byte);
  if (kind == failure) throw std::runtime_error(text);
  return text;
}

std::string Child::expect() {
  std::optional<std::string> message = receive();
  require(message.has_value(), "a process ended early");
  return std::move(*message);
}

void Child::wait() {
  while (receive()) continue;
}

int Child::reap() {
  int status = 0;
  while (::waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
  id_ = 0;
  return status;
}

}  // namespace wakedb::bench
