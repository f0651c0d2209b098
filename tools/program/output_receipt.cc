#include "program/output_receipt.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "program/output.h"

namespace wakedb::program {
namespace {

constexpr std::chrono::seconds patience_after_stop{1};
constexpr int longest_nap_ms = 100;

int queued_output_bytes(unsigned long request) {
  int bytes = 0;
  if (::ioctl(STDOUT_FILENO, request, &bytes) != 0) fail_to("look into standard output");
  return bytes;
}

// What poll() says of standard output when it is asked for no event.
int output_trouble() {
  pollfd output{STDOUT_FILENO, 0, 0};
  if (TEMP_FAILURE_RETRY(::poll(&output, 1, 0)) < 0) fail_to("look into standard output");
  return output.revents;
}

}  // namespace

OutputReceipt::Kind OutputReceipt::kind_of_output() {
  struct stat status{};
  if (::fstat(STDOUT_FILENO, &status) != 0) fail_to("look into standard output");
  if (S_ISFIFO(status.st_mode)) return Kind::pipe;
  if (S_ISREG(status.st_mode)) return Kind::file;
  if (!S_ISSOCK(status.st_mode)) return Kind::device;
  int family = 0;
  socklen_t size = sizeof family;
  if (::getsockopt(STDOUT_FILENO, SOL_SOCKET, SO_DOMAIN, &family, &size) != 0) {
    fail_to("look into standard output");
  }
  return family == AF_UNIX ? Kind::unix_socket : Kind::network_socket;
}

// The kernel has no event for "the queue is empty", only one for "there is room again". A Unix
// socket gives that for each write that is read, and so does a pipe that has room for just one.
// Where the event does not come, wait() looks again after a nap.
OutputReceipt::OutputReceipt() : kind_(kind_of_output()) {
  if (kind_ == Kind::file || kind_ == Kind::device) return;
  progress_.reset(::epoll_create1(EPOLL_CLOEXEC));
  epoll_event room{.events = EPOLLOUT | EPOLLET, .data = {}};
  if (!progress_ || ::epoll_ctl(progress_.get(), EPOLL_CTL_ADD, STDOUT_FILENO, &room) != 0) {
    fail_to("watch standard output");
  }
  if (kind_ == Kind::pipe) former_pipe_bytes_ = ::fcntl(STDOUT_FILENO, F_GETPIPE_SZ);
}

OutputReceipt::~OutputReceipt() {
  if (kind_ == Kind::pipe) ::fcntl(STDOUT_FILENO, F_SETPIPE_SZ, former_pipe_bytes_);
}

bool OutputReceipt::wait(const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point deadline = Clock::time_point::max();
  for (int nap_ms = 1; !has_arrived(); nap_ms = std::min(2 * nap_ms, longest_nap_ms)) {
    if (stop.stop_requested()) deadline = std::min(deadline, Clock::now() + patience_after_stop);
    if (Clock::now() > deadline) return false;
    epoll_event ignored{};
    ::epoll_wait(progress_.get(), &ignored, 1, nap_ms);
  }
  // The size is rounded up to a page. Only an empty pipe is sure to shrink, hence this moment.
  if (kind_ == Kind::pipe && !shrunk_) shrunk_ = ::fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 1) >= 0;
  return true;
}

bool OutputReceipt::has_arrived() const {
  if (kind_ == Kind::device) return true;
  if (kind_ == Kind::file) {
    // EINVAL is from a file that has no disk behind it.
    if (::fdatasync(STDOUT_FILENO) != 0 && errno != EINVAL) fail_to("sync standard output");
    return true;
  }
  if (kind_ == Kind::unix_socket) {
    // It counts memory, hundreds of bytes for each write, and 1 while it announces a read.
    const bool empty = queued_output_bytes(SIOCOUTQ) <= 1;
    // A reader that closes with bytes unread empties the queue too, but first sets an error.
    if ((output_trouble() & POLLERR) != 0) throw OutputClosed();
    return empty;
  }
  // In this order, because a reader may take the last bytes and leave between the two calls.
  const bool reader_left = output_trouble() != 0;
  if (queued_output_bytes(kind_ == Kind::pipe ? FIONREAD : SIOCOUTQ) == 0) return true;
  if (reader_left) throw OutputClosed();
  return false;
}

}  // namespace wakedb::program
