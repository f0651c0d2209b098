#include "serve/listener.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>
#include <wakedb/error.h>

#include <cerrno>
#include <cstring>

namespace wakedb::serve {
namespace {

// With little waiting in the kernel, a slow reader shows progress often.
constexpr int unsent_bytes = 128 << 10;

void set_option(int socket, int level, int name, int value) {
  ::setsockopt(socket, level, name, &value, sizeof value);
}

/// `port` is the member of `name` that holds it.
template <typename Name>
int listen_as(int family, Name& name, const in_port_t& port, Address& address) {
  const int socket = ::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (socket >= 0) {
    set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    if (family == AF_INET6) set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    // Accepted sockets inherit it.
    set_option(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, unsent_bytes);
    auto* generic = reinterpret_cast<sockaddr*>(&name);
    socklen_t size = sizeof name;
    if (::bind(socket, generic, size) == 0 && ::listen(socket, SOMAXCONN) == 0 &&
        ::getsockname(socket, generic, &size) == 0) {
      address.port = ntohs(port);
      return socket;
    }
  }
  const char* reason = std::strerror(errno);
  if (socket >= 0) ::close(socket);
  throw Error(ErrorCode::io, fmt::format("cannot listen at {}: {}", address.text(), reason));
}

}  // namespace

int listen_at(Address& address) {
  if (sockaddr_in6 name{}; ::inet_pton(AF_INET6, address.host.c_str(), &name.sin6_addr) == 1) {
    name.sin6_family = AF_INET6;
    name.sin6_port = htons(address.port);
    return listen_as(AF_INET6, name, name.sin6_port, address);
  }
  if (sockaddr_in name{}; ::inet_pton(AF_INET, address.host.c_str(), &name.sin_addr) == 1) {
    name.sin_family = AF_INET;
    name.sin_port = htons(address.port);
    return listen_as(AF_INET, name, name.sin_port, address);
  }
  throw Error(ErrorCode::invalid_argument, address.host + " is not an IP address");
}

}  // namespace wakedb::serve
