#include "program/stop_signal.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace wakedb::program {
namespace {

// A handler may do next to nothing, so it wakes a thread. The descriptor is never closed, because
// a handler may still be running on another thread.
std::atomic<int> signalled = -1;
std::atomic<int> last_signal = 0;

void on_signal(int number) {
  const int saved = errno;
  last_signal = number;
  ::eventfd_write(signalled, 1);
  errno = saved;
}

void handle_with(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, handler);
}

int make_event() {
  const int event = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (event < 0) throw std::system_error(errno, std::generic_category(), "cannot watch signals");
  return event;
}

}  // namespace

StopSignal::StopSignal(const Options& options) : finished_(make_event()) {
  if (signalled < 0) signalled = make_event();
  watcher_ = std::thread([this, options] { watch(options); });
  handle_with(on_signal);
}

StopSignal::~StopSignal() {
  handle_with(SIG_DFL);
  ::eventfd_write(finished_, 1);
  watcher_.join();
  ::close(finished_);
}

bool StopSignal::heard() { return last_signal != 0; }

void StopSignal::watch(const Options& options) {
  // Asked for no event, poll() still reports a pipe without a reader.
  std::array<pollfd, 3> watched{{{finished_, POLLIN, 0},
                                 {signalled, POLLIN, 0},
                                 {options.on_closed_output ? STDOUT_FILENO : -1, 0, 0}}};
  eventfd_t count = 0;
  while (::eventfd_read(signalled, &count) != 0) {
    if (::poll(watched.data(), watched.size(), -1) <= 0) continue;
    if (watched[0].revents != 0) return;
    source_.request_stop();
    watched[2].fd = -1;
  }
  source_.request_stop();

  int ready = -1;
  while (ready < 0) ready = ::poll(watched.data(), 1, static_cast<int>(options.grace.count()));
  if (ready > 0) return;
  handle_with(SIG_DFL);
  std::raise(last_signal);
}

}  // namespace wakedb::program
