#include "os/error_reporter.h"

#include <fmt/format.h>
#include <wakedb/detail/in_quotes.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstring>

#include "os/bytes.h"
#include "os/hash.h"

namespace wakedb {

std::string_view to_string(BackgroundTask task) {
  constexpr std::array<std::string_view, background_tasks.size()> names = {
      "sync", "fold", "retention", "segment", "consumer", "reconciler", "pack"};
  return names.at(static_cast<std::size_t>(task));
}

namespace detail {
namespace {

constexpr int lines_a_burst = 5;
constexpr Duration burst_length = std::chrono::minutes(1);

/// The last error, as the control file holds it. Processes write it without a lock, and may die
/// halfway, so it counts only if its checksum is right.
struct SharedError {
  std::uint64_t checksum = 0;
  std::int64_t time_microseconds = 0;
  BackgroundTask task = {};
  std::uint8_t has_code = 0;
  std::uint8_t code = 0;
  std::uint8_t message_bytes = 0;
  std::array<char, 204> message = {};

  std::uint64_t right_checksum() const { return hash(bytes_of(*this).substr(sizeof checksum)); }
};
using SharedWords = std::array<std::uint64_t, sizeof(Control::last_background_error) / 8>;

void share_error(Control& control, const BackgroundError& error) {
  SharedError shared{.time_microseconds = error.time.time_since_epoch().count(),
                     .task = error.task,
                     .has_code = error.code.has_value(),
                     .code = static_cast<std::uint8_t>(error.code.value_or(ErrorCode()))};
  std::string text = error.message;
  // The cause comes last, often after a long path, so it is the middle that goes.
  constexpr std::size_t start_bytes = 80;
  constexpr std::string_view gap = "...";
  if (text.size() > shared.message.size()) {
    text.replace(start_bytes, text.size() - shared.message.size() + gap.size(), gap);
  }
  shared.message_bytes = static_cast<std::uint8_t>(text.copy(shared.message.data(), text.size()));
  shared.checksum = shared.right_checksum();
  std::ranges::copy(std::bit_cast<SharedWords>(shared), control.last_background_error.begin());
}

std::optional<BackgroundError> shared_error(const Control& control) {
  SharedWords words{};
  std::ranges::copy(control.last_background_error, words.begin());
  const auto shared = std::bit_cast<SharedError>(words);
  if (shared.checksum != shared.right_checksum()) return std::nullopt;
  BackgroundError error{.task = shared.task,
                        .message = {shared.message.data(), shared.message_bytes},
                        .time = Time(Time::duration(shared.time_microseconds))};
  if (shared.has_code != 0) error.code = static_cast<ErrorCode>(shared.code);
  return error;
}

/// The text with its control characters escaped, since keys and reasons come from outside.
std::string on_one_line(std::string_view text) {
  const std::string quoted = in_quotes(text);
  std::string line;
  for (std::size_t at = 1; at + 1 < quoted.size(); ++at) {
    if (quoted[at] == '\\' && (quoted[at + 1] == '"' || quoted[at + 1] == '\\')) ++at;
    line += quoted[at];
  }
  return line;
}

std::string source_of(BackgroundTask task, std::string_view name) {
  if (!name.empty()) return fmt::format("{} \"{}\"", to_string(task), name);
  if (task == BackgroundTask::sync) return "a sync of the log";
  if (task == BackgroundTask::fold) return "updating the tables' file from the log";
  if (task == BackgroundTask::pack) return "packing old log";
  return task == BackgroundTask::segment ? "preparing the next file of the log"
                                         : "looking after retention and disk space";
}

}  // namespace

void ErrorReporter::report(BackgroundTask task, std::string_view name,
                           const std::exception& error) noexcept {
  Control& control = directory_.control();
  ++control.background_errors[static_cast<std::size_t>(task)];
  try {
    const std::string source = source_of(task, name);
    BackgroundError failure{.task = task,
                            .message = on_one_line(source + " failed: " + error.what()),
                            .time = directory_.location().clock.now()};
    if (const auto* ours = dynamic_cast<const Error*>(&error)) failure.code = ours->code();
    if (task != BackgroundTask::reconciler) share_error(control, failure);
    if (handler_) return handler_(failure);
    print(source, failure);
  } catch (...) {
    // The handler threw, or there is no memory for the message.
    std::fputs("wakedb: a failure in the background could not be reported\n", stderr);
  }
}

void ErrorReporter::print(const std::string& source, const BackgroundError& error) {
  const Instant now = directory_.location().clock.steady();
  int lines = 0;
  {
    const std::lock_guard guard(mutex_);
    Burst& burst = bursts_[source];
    if (burst.lines == 0 || now - burst.began >= burst_length) burst = {now, 0};
    if (burst.lines == lines_a_burst) return;
    lines = ++burst.lines;
  }
  const std::string line = fmt::format(
      "wakedb: {}: {}{}\n", on_one_line(directory_.location().path), error.message,
      lines == lines_a_burst ? " (for up to a minute, more of these are only counted)" : "");
  std::fputs(line.c_str(), stderr);
}

void ErrorReporter::describe(Stats& stats) const {
  const Control& control = directory_.control();
  for (const BackgroundTask task : background_tasks) {
    stats.background_errors.push_back(
        {task, control.background_errors[static_cast<std::size_t>(task)]});
  }
  stats.last_background_error = shared_error(control);
}

}  // namespace detail
}  // namespace wakedb
