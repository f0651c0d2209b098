#pragma once

#include <fmt/format.h>

#include <string_view>
#include <utility>

namespace wakedb::program {

/// Writes the time in UTC and printable(text) to standard error, as one line. Any thread may call
/// it, and lines never mix. A line that cannot be written is dropped.
void log_line(std::string_view text);

template <typename... Values>
void log_activity(fmt::format_string<Values...> format, Values&&... values) {
  log_line(fmt::format(format, std::forward<Values>(values)...));
}

}  // namespace wakedb::program
