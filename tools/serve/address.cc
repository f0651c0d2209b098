#include "serve/address.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <limits>
#include <optional>

#include "program/arguments.h"

namespace wakedb::serve {
namespace {

std::optional<Address> parse_host(std::string_view host) {
  if (host == "localhost") host = "127.0.0.1";
  if (host.starts_with('[') && host.ends_with(']')) {
    const std::string inner(host.substr(1, host.size() - 2));
    in6_addr bits{};
    if (::inet_pton(AF_INET6, inner.c_str(), &bits) != 1) return std::nullopt;
    return Address{.host = inner, .is_loopback = IN6_IS_ADDR_LOOPBACK(&bits) != 0};
  }
  const std::string whole(host);
  in_addr bits{};
  if (::inet_pton(AF_INET, whole.c_str(), &bits) != 1) return std::nullopt;
  return Address{.host = whole, .is_loopback = ntohl(bits.s_addr) >> 24 == IN_LOOPBACKNET};
}

}  // namespace

std::string Address::text() const {
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return fmt::format("{}:{}", is_ipv6 ? '[' + host + ']' : host, port);
}

Address parse_address(std::string_view text) {
  if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos) {
    std::optional<Address> address = parse_host(text.substr(0, colon));
    const auto port = program::parse_whole_number(text.substr(colon + 1));
    if (address && port && *port <= std::numeric_limits<std::uint16_t>::max()) {
      address->port = static_cast<std::uint16_t>(*port);
      return *address;
    }
  }
  throw program::UsageError(fmt::format(
      "--listen takes an IP address and a port, such as 127.0.0.1:8646 or [::1]:8646, not \"{}\"",
      text));
}

bool is_loopback(std::string_view host) {
  const std::optional<Address> address = parse_host(host);
  return address && address->is_loopback;
}

}  // namespace wakedb::serve
