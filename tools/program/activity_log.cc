#include "program/activity_log.h"

#include <array>
#include <cstdio>
#include <ctime>

#include "program/terminal_text.h"

namespace wakedb::program {

void log_line(std::string_view text) {
  std::timespec now{};
  std::timespec_get(&now, TIME_UTC);
  std::tm parts{};
  std::array<char, 32> seconds{};
  std::strftime(seconds.data(), seconds.size(), "%FT%T", ::gmtime_r(&now.tv_sec, &parts));
  const std::string line =
      fmt::format("{}.{:03}Z {}\n", seconds.data(), now.tv_nsec / 1'000'000, printable(text));
  // One call, because the stream is locked for each.
  std::fputs(line.c_str(), stderr);
}

}  // namespace wakedb::program
