#include "program/output.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wakedb/error.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "program/terminal_text.h"

namespace wakedb::program {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{64} << 10;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

Output::Output(bool json)
    : for_people_(!json && ::isatty(STDOUT_FILENO) == 1),
      colour_(for_people_ && environment("NO_COLOR").empty() && environment("TERM") != "dumb") {
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0) columns_ = size.ws_col;
}

Output::~Output() { drain(); }

std::string Output::styled(Style style, std::string_view text) const {
  if (!colour_ || style == Style::plain || text.empty()) return printable(text);
  constexpr std::array codes{0, 1, 2, 31, 32, 33, 36};
  return fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<std::size_t>(style)], printable(text));
}

void Output::write(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() >= buffer_bytes) flush();
}

void Output::line(std::string_view text) {
  buffer_ += text;
  write("\n");
}

void Output::flush() {
  const int error = drain();
  if (error == 0) return;
  if (error == EPIPE) throw OutputClosed();
  throw Error(ErrorCode::io,
              "cannot write to standard output: " + std::generic_category().message(error));
}

int Output::drain() noexcept {
  std::string_view rest = buffer_;
  int error = 0;
  while (!rest.empty() && error == 0) {
    const ssize_t count = ::write(STDOUT_FILENO, rest.data(), rest.size());
    if (count >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd stream{STDOUT_FILENO, POLLOUT, 0};
      ::poll(&stream, 1, -1);
    } else if (errno != EINTR) {
      error = errno;
    }
  }
  buffer_.clear();
  return error;
}

}  // namespace wakedb::program
