#include "autoscale/providers.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

namespace wakedb::autoscale {

bool is_plain_name(std::string_view text) {
  constexpr std::size_t longest = 100;
  const auto is_alphanumeric = [](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  return !text.empty() && text.size() <= longest && is_alphanumeric(text[0]) &&
         std::ranges::all_of(
             text, [&](char c) { return is_alphanumeric(c) || c == '_' || c == '-' || c == '.'; });
}

bool is_ip_address(const std::string& text) {
  in6_addr parsed{};
  return text.find('\0') == std::string::npos &&
         (::inet_pton(AF_INET, text.c_str(), &parsed) == 1 ||
          ::inet_pton(AF_INET6, text.c_str(), &parsed) == 1);
}

std::string normal_address(const std::string& text) {
  // inet_pton() takes only one spelling of an IPv4 address.
  in6_addr parsed{};
  if (!is_ip_address(text) || ::inet_pton(AF_INET6, text.c_str(), &parsed) != 1) return text;
  std::array<char, INET6_ADDRSTRLEN> normal{};
  return ::inet_ntop(AF_INET6, &parsed, normal.data(), normal.size());
}

}  // namespace wakedb::autoscale
