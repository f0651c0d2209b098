#include "program/activity_log.h"

#include <wakedb/clock.h>

#include <cstdio>

#include "program/terminal_text.h"

namespace wakedb::program {

void log_line(std::string_view text) {
  std::string time = wakedb::to_string(Clock::system().now());
  time.erase(time.size() - 4, 3);  // Milliseconds are enough.
  const std::string line = fmt::format("{} {}\n", time, printable(text));
  // One call, because the stream is locked for each.
  std::fputs(line.c_str(), stderr);
}

}  // namespace wakedb::program
