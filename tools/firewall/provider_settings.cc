#include "provider_settings.h"

#include <fmt/format.h>
#include <strings.h>

#include "exec_provider.h"
#include "nftables_provider.h"
#include "program/arguments.h"

namespace wakedb::firewall {
namespace {

using program::Settings;
using program::UsageError;

const std::string& required(const Settings& settings, std::string_view name,
                            std::string_view meaning) {
  const auto found = settings.find(name);
  if (found != settings.end() && !found->second.empty()) return found->second;
  throw UsageError(
      fmt::format("--{0} is missing, and no settings file gives {0}: {1}", name, meaning));
}

// Empty for nftables.
std::optional<std::string> program_in(const std::string& provider) {
  constexpr std::string_view exec = "exec:";
  if (::strcasecmp(provider.c_str(), "nftables") == 0) return std::nullopt;
  if (provider.size() <= exec.size() ||
      ::strncasecmp(provider.c_str(), exec.data(), exec.size()) != 0) {
    throw UsageError(fmt::format("provider takes nftables or exec:PROGRAM, not \"{}\"", provider));
  }
  return provider.substr(exec.size());
}

PortRange parse_range(std::string_view text) {
  const std::size_t dash = text.find('-');
  const auto first = parse_port_number(text.substr(0, dash));
  const auto last = dash == text.npos ? first : parse_port_number(text.substr(dash + 1));
  if (first && last && *first <= *last) return {*first, *last};
  throw UsageError(fmt::format(
      "port-range takes FIRST-LAST from 1 to 65535, such as 8000-8999, not \"{}\"", text));
}

std::chrono::milliseconds timeout_of(const Settings& settings) {
  const auto found = settings.find("timeout");
  if (found == settings.end()) return std::chrono::seconds(30);
  return program::period_of(found->first, found->second);
}

std::shared_ptr<Provider> nftables_from(const Settings& settings, Mode mode) {
  const PortRange range = parse_range(
      required(settings, "port-range", "the ports that nftables guards, such as 8000-8999"));
  if (mode == Mode::instance) {
    return make_nftables_provider(
        required(settings, "instance", "the instance id of the machine that this runs on"), range);
  }
  if (settings.contains("instance")) throw UsageError("instance needs --mode instance");
  return make_nftables_provider(global_target, range);
}

}  // namespace

void check_provider_setting(std::string_view name, const std::string& value) {
  if (name == "provider") program_in(value);
  if (name == "port-range") parse_range(value);
  if (name == "timeout") program::period_of(name, value);
}

std::shared_ptr<Provider> make_provider(const Settings& settings, Mode mode,
                                        program::CallLock* lock) {
  const std::string& provider = required(settings, "provider", "nftables or exec:PROGRAM");
  const std::chrono::milliseconds timeout = timeout_of(settings);
  const std::optional<std::string> program = program_in(provider);
  if (!program) return nftables_from(settings, mode);
  // Ignoring one would close ports that the operator meant to keep out of reach.
  for (const std::string_view name : {"port-range", "instance"}) {
    if (settings.contains(name)) {
      throw UsageError(fmt::format("{} works only with the nftables provider", name));
    }
  }
  return make_exec_provider(*program, timeout, lock);
}

}  // namespace wakedb::firewall
