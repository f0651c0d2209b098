#include "progress_line.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

#include "program/terminal_text.h"

namespace wakedb::cli {
namespace {

constexpr std::chrono::milliseconds between_draws{200};
constexpr const char* erase_line = "\r\x1b[K";

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) == 1 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

// A line that wrapped could not be erased.
std::size_t usable_columns() {
  winsize size{};
  const bool known = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1;
  return known ? size.ws_col - 1U : 79;
}

}  // namespace

ProgressLine::ProgressLine()
    : enabled_(can_redraw()), next_draw_(std::chrono::steady_clock::now() + between_draws) {}

void ProgressLine::update(std::string_view activity, std::uint64_t done, std::uint64_t total) {
  if (!draw_is_due()) return;
  std::string line = fmt::format("{}: {}", activity, done);
  if (total != 0) {
    const double share = static_cast<double>(std::min(done, total)) / static_cast<double>(total);
    line += fmt::format(" of {} ({}%)", total, static_cast<int>(100 * share));
  }
  draw(line);
}

std::function<void(double)> ProgressLine::by_share(std::string_view activity) {
  return [this, activity](double share) {
    if (draw_is_due()) draw(fmt::format("{}: {}%", activity, static_cast<int>(100 * share)));
  };
}

bool ProgressLine::draw_is_due() {
  if (!enabled_) return false;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return false;
  next_draw_ = now + between_draws;
  return true;
}

void ProgressLine::draw(const std::string& line) {
  std::fputs((erase_line + program::clipped(line, usable_columns())).c_str(), stderr);
  shown_ = true;
}

void ProgressLine::clear() noexcept {
  if (std::exchange(shown_, false)) std::fputs(erase_line, stderr);
}

}  // namespace wakedb::cli
