#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace wakedb::firewall {

enum class Protocol : std::uint8_t { tcp, udp };

struct Port {
  std::uint16_t number = 0;
  Protocol protocol = Protocol::tcp;

  auto operator<=>(const Port&) const = default;
};

using PortSet = std::set<Port>;

/// Empty unless all of `text` is a number from 1 to 65535, with no sign or leading zero.
std::optional<std::uint16_t> parse_port_number(std::string_view text);
/// Empty unless all of `text` is such a number followed by "/tcp" or "/udp".
std::optional<Port> parse_port(std::string_view text);

std::string_view to_string(Protocol protocol);
std::string to_string(Port port);
/// For messages: "53/udp 80/tcp". A long list ends with a count of the rest.
std::string describe(const PortSet& ports);

struct PortChange {
  PortSet open = {};
  PortSet close = {};

  bool empty() const { return open.empty() && close.empty(); }
};

/// The least change that turns `actual` into `wanted`.
PortChange diff(const PortSet& actual, const PortSet& wanted);

}  // namespace wakedb::firewall
