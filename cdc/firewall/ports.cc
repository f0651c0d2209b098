#include "firewall/ports.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <iterator>

namespace wakedb::firewall {

std::optional<std::uint16_t> parse_port_number(std::string_view text) {
  std::uint16_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end || text.starts_with('0')) return std::nullopt;
  return number;
}

std::optional<Port> parse_port(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::optional<std::uint16_t> number = parse_port_number(text.substr(0, slash));
  if (!number || slash == std::string_view::npos) return std::nullopt;
  for (const Protocol protocol : {Protocol::tcp, Protocol::udp}) {
    if (text.substr(slash + 1) == to_string(protocol)) return Port{*number, protocol};
  }
  return std::nullopt;
}

std::string_view to_string(Protocol protocol) { return protocol == Protocol::tcp ? "tcp" : "udp"; }

std::string to_string(Port port) {
  return fmt::format("{}/{}", port.number, to_string(port.protocol));
}

std::string describe(const PortSet& ports) {
  constexpr std::size_t most_shown = 32;
  std::string text;
  std::size_t shown = 0;
  for (const Port port : ports) {
    if (shown == most_shown) return fmt::format("{} and {} more", text, ports.size() - shown);
    if (shown++ > 0) text += ' ';
    text += to_string(port);
  }
  return text;
}

PortChange diff(const PortSet& actual, const PortSet& wanted) {
  PortChange change;
  std::ranges::set_difference(wanted, actual, std::inserter(change.open, change.open.end()));
  std::ranges::set_difference(actual, wanted, std::inserter(change.close, change.close.end()));
  return change;
}

}  // namespace wakedb::firewall
