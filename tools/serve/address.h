#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace wakedb::serve {

struct Address {
  /// An IPv4 or IPv6 address, without brackets.
  std::string host;
  /// 0 stands for any free one.
  std::uint16_t port = 0;
  bool is_loopback = false;

  /// "127.0.0.1:80" or "[::1]:80"
  std::string text() const;
};

/// Reads HOST:PORT, where HOST is an IPv4 address, an IPv6 address in brackets, or "localhost".
/// Throws UsageError.
Address parse_address(std::string_view text);

/// Whether such a HOST is this machine's loopback. No name is looked up.
bool is_loopback(std::string_view host);

}  // namespace wakedb::serve
