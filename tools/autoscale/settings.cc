#include "settings.h"

#include <fmt/format.h>
#include <strings.h>

#include <optional>

#include "exec_servers.h"
#include "haproxy.h"
#include "local_servers.h"
#include "program/arguments.h"
#include "program/run_process.h"
#include "words.h"

namespace wakedb::autoscale {
namespace {

using program::Settings;
using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr std::string_view launch_prefix = "launch.";
constexpr std::string_view port_prefix = "port.";
constexpr std::string_view options_setting = "haproxy-options";

std::int64_t number(const Settings& settings, std::string_view name, std::int64_t fallback,
                    std::uint64_t most) {
  const auto found = settings.find(name);
  if (found == settings.end()) return fallback;
  const auto value = program::parse_whole_number(found->second);
  if (value && *value >= 1 && *value <= most) return static_cast<std::int64_t>(*value);
  throw std::runtime_error(fmt::format("{} is \"{}\", but must be a whole number from 1 to {}",
                                       name, found->second, most));
}

std::optional<milliseconds> duration(const Settings& settings, std::string_view name) {
  const auto found = settings.find(name);
  if (found == settings.end()) return std::nullopt;
  return program::period_of(name, found->second);
}

std::vector<std::string> launch_words(const std::string& setting, const std::string& command) {
  try {
    std::vector<std::string> words = command_words(command);
    if (words.empty()) throw std::runtime_error("the command is empty");
    words[0] = program::check_runnable(words[0]);
    if (command.find("{address}") == std::string::npos) {
      throw std::runtime_error("the command needs {address}, since each server has its own");
    }
    return words;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", setting, error.what()));
  }
}

std::map<std::string, Launch> launches(const Settings& settings) {
  std::map<std::string, Launch> result;
  for (const auto& [setting, value] : settings) {
    if (setting.starts_with(launch_prefix)) {
      const std::string name = setting.substr(launch_prefix.size());
      if (!is_plain_name(name)) {
        throw std::runtime_error(fmt::format("{}: the name must be {}", setting, plain_name_rule));
      }
      const auto port = number(settings, std::string(port_prefix) + name, 8080, 65535);
      result[name] = {launch_words(setting, value), static_cast<std::uint16_t>(port)};
    } else if (setting.starts_with(port_prefix)) {
      const std::string launch = std::string(launch_prefix) + setting.substr(port_prefix.size());
      if (settings.contains(launch)) continue;
      throw std::runtime_error(fmt::format("there is {}, but no {}", setting, launch));
    }
  }
  return result;
}

HaProxy::OptionsByBackend haproxy_options(const Settings& settings) {
  HaProxy::OptionsByBackend result;
  for (const auto& [setting, value] : settings) {
    if (!setting.starts_with(options_setting)) continue;
    try {
      if (!settings.contains("haproxy-socket")) throw std::runtime_error("it needs haproxy-socket");
      const std::string backend =
          setting == options_setting ? "" : setting.substr(options_setting.size() + 1);
      if (!backend.empty() && !is_plain_name(backend)) {
        throw std::runtime_error(fmt::format("the name must be {}", plain_name_rule));
      }
      result[backend] = ServerOptions(value);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("{}: {}", setting, error.what()));
    }
  }
  return result;
}

}  // namespace

ProviderChoice ProviderChoice::parse(const std::string& text) {
  const std::size_t colon = text.find(':');
  if (colon != std::string::npos && colon + 1 < text.size()) {
    const std::string kind = text.substr(0, colon);
    const std::string path = text.substr(colon + 1);
    if (::strcasecmp(kind.c_str(), "local") == 0) return {Kind::local, path};
    if (::strcasecmp(kind.c_str(), "exec") == 0) return {Kind::exec, program::check_runnable(path)};
  }
  throw program::UsageError(
      fmt::format("--provider takes local:DIRECTORY or exec:PROGRAM, not \"{}\"", text));
}

std::vector<std::string_view> setting_names() {
  return {"launch.*",    "port.*", "haproxy-socket", options_setting, "haproxy-options.*",
          "max-servers", "poll",   "timeout",        "stop-timeout"};
}

Configuration make_configuration(const ProviderChoice& provider, const Settings& settings,
                                 program::CallLock* lock, const std::stop_token& stop) {
  Configuration configuration;
  configuration.max_servers = number(settings, "max-servers", configuration.max_servers, max_count);
  if (const auto poll = duration(settings, "poll")) configuration.poll = *poll;
  const milliseconds timeout = duration(settings, "timeout").value_or(seconds(20));
  const milliseconds stop_timeout = duration(settings, "stop-timeout").value_or(seconds(5));

  std::map<std::string, Launch> kinds = launches(settings);
  if (provider.kind == ProviderChoice::Kind::local) {
    // A file that is empty by accident must not replace one that works.
    if (kinds.empty()) throw std::runtime_error("the local provider needs a launch.NAME setting");
    configuration.servers =
        std::make_shared<LocalServers>(provider.path, std::move(kinds), stop_timeout);
  } else {
    if (!kinds.empty()) throw std::runtime_error("launch.NAME is only for the local provider");
    configuration.servers = std::make_shared<ExecServers>(provider.path, timeout, lock, stop);
  }
  HaProxy::OptionsByBackend options = haproxy_options(settings);
  if (const auto socket = settings.find("haproxy-socket"); socket != settings.end()) {
    configuration.balancers =
        std::make_shared<HaProxy>(socket->second, timeout, std::move(options));
  }
  return configuration;
}

}  // namespace wakedb::autoscale
