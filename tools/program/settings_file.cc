#include "program/settings_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <semaphore.h>
#include <sys/stat.h>
#include <wakedb/error.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <csignal>
#include <ctime>

#include "program/activity_log.h"
#include "program/text_input.h"
#include "program/text_parts.h"

namespace wakedb::program {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{1} << 20;

[[noreturn]] void refuse(const std::string& why) { throw Error(ErrorCode::invalid_argument, why); }

std::string known_name(std::string_view given, const std::vector<std::string_view>& names) {
  const auto fold = [](unsigned char letter) { return letter == '_' ? '-' : std::tolower(letter); };
  for (const std::string_view name : names) {
    if (!name.ends_with('*')) {
      if (std::ranges::equal(name, given, {}, fold, fold)) return std::string(name);
      continue;
    }
    const std::string_view prefix = name.substr(0, name.size() - 1);
    if (given.size() > prefix.size() &&
        std::ranges::equal(prefix, given.substr(0, prefix.size()), {}, fold, fold)) {
      return std::string(prefix).append(given.substr(prefix.size()));
    }
  }
  refuse(fmt::format("unknown setting \"{}\"; the settings are {}", given, fmt::join(names, ", ")));
}

std::string_view value_of(std::string_view text) {
  const std::string_view value = trimmed(text);
  if (!value.starts_with('"') && !value.starts_with('\'')) {
    return trimmed(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
  }
  const std::size_t close = value.find(value[0], 1);
  if (close == std::string_view::npos) refuse("the quote is not closed");
  const std::string_view rest = trimmed(value.substr(close + 1));
  if (!rest.empty() && !rest.starts_with('#')) refuse("there is text after the closing quote");
  return value.substr(1, close - 1);
}

void add_line(Settings& settings, std::string_view line,
              const std::vector<std::string_view>& names) {
  if (line.empty() || line.starts_with('#')) return;
  if (std::ranges::any_of(line, [](unsigned char byte) { return byte < ' ' && byte != '\t'; })) {
    refuse("it holds a control character");
  }
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos) refuse("expected \"name = value\"");
  const std::string name = known_name(trimmed(line.substr(0, equals)), names);
  if (!settings.emplace(name, value_of(line.substr(equals + 1))).second) {
    refuse(fmt::format("{} is set twice", name));
  }
}

// A file's text, or why there is none.
struct Reading {
  std::string text = {};
  std::string failure = {};

  bool operator==(const Reading&) const = default;
};

Reading read(const std::string& path) {
  // A pipe would read as empty the second time, or never open.
  struct stat status{};
  if (path == "-" || (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))) {
    return {.failure = path + " is not a regular file"};
  }
  try {
    if (auto text = TextInput(path, {}).read_all(max_file_bytes)) return {.text = std::move(*text)};
    return {.failure = path + " is larger than 1 MiB"};
  } catch (const Error& error) {
    return {.failure = error.what()};
  }
}

void load(const std::string& path, const Reading& reading,
          const std::vector<std::string_view>& names, const SettingsFile::Apply& apply) {
  if (!reading.failure.empty()) throw Error(ErrorCode::io, reading.failure);
  try {
    apply(parse_settings(reading.text, names));
  } catch (const std::exception& error) {
    refuse(fmt::format("{}: {}", path, error.what()));
  }
}

// Posted by SIGHUP, and to end the watcher. Never destroyed: a handler may still be running.
sem_t wakeup;

void wake(int /*signal*/) {
  const int saved = errno;
  ::sem_post(&wakeup);
  errno = saved;
}

bool woken_within_a_second() {
  std::timespec deadline{};
  ::clock_gettime(CLOCK_MONOTONIC, &deadline);
  ++deadline.tv_sec;
  return ::sem_clockwait(&wakeup, CLOCK_MONOTONIC, &deadline) == 0;
}

}  // namespace

Settings parse_settings(std::string_view text, const std::vector<std::string_view>& names) {
  Settings settings;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
    try {
      add_line(settings, trimmed(line), names);
    } catch (const Error& error) {
      refuse(fmt::format("line {}: {}", number, error.what()));
    }
  }
  return settings;
}

SettingsFile::SettingsFile(std::string path, std::vector<std::string_view> names, Apply apply)
    : path_(std::move(path)), names_(std::move(names)), apply_(std::move(apply)) {
  const Reading first = read(path_);
  load(path_, first, names_, apply_);
  ::sem_init(&wakeup, 0, 0);
  std::signal(SIGHUP, wake);
  watcher_ = std::jthread([this, text = first.text](std::stop_token stop) { watch(stop, text); });
}

SettingsFile::~SettingsFile() {
  watcher_.request_stop();
  wake(0);
}

void SettingsFile::watch(std::stop_token stop, std::string first_text) const {
  Reading handled{.text = std::move(first_text)};
  Reading previous = handled;
  while (true) {
    const bool asked = woken_within_a_second();
    if (stop.stop_requested()) return;
    const Reading current = read(path_);
    const bool settled_change = current == previous && current != handled;
    previous = current;
    if (!asked && !settled_change) continue;
    handled = current;
    try {
      load(path_, current, names_, apply_);
      log_activity("reloaded the settings from {}", path_);
    } catch (const std::exception& error) {
      log_activity("keeping the old settings: {}", error.what());
    }
  }
}

}  // namespace wakedb::program
