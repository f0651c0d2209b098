#include "socket.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include <array>
#include <stdexcept>

#include "program/descriptor.h"

namespace wakedb::autoscale {
namespace {

using program::Descriptor;
using program::fail_to;

constexpr std::chrono::milliseconds probe_timeout{200};

class Socket : public Descriptor {
 public:
  Socket(int family, std::chrono::milliseconds timeout)
      : Descriptor(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    if (!*this) fail_to("make a socket");
    const timeval limit{timeout.count() / 1000, timeout.count() % 1000 * 1000};
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
      ::setsockopt(get(), SOL_SOCKET, option, &limit, sizeof limit);
    }
  }

  template <typename Address>
  bool connect(const Address& address) const {
    return ::connect(get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  }
};

}  // namespace

sockaddr_in internet_address(const std::string& address, std::uint16_t port) {
  sockaddr_in result{};
  result.sin_family = AF_INET;
  result.sin_port = htons(port);
  if (::inet_pton(AF_INET, address.c_str(), &result.sin_addr) != 1) {
    errno = EINVAL;
    fail_to("use the address " + address);
  }
  return result;
}

bool accepts_connections(const std::string& address, std::uint16_t port) {
  return Socket(AF_INET, probe_timeout).connect(internet_address(address, port));
}

bool is_free(const std::string& address, std::uint16_t port) {
  const sockaddr_in place = internet_address(address, port);
  const Socket socket(AF_INET, probe_timeout);
  // With this, neither a closed connection nor this very socket stands in a server's way.
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&place), sizeof place) == 0) {
    return true;
  }
  // A server may have the right to a low port that this process lacks.
  if (errno != EADDRINUSE && errno != EACCES) fail_to("bind to " + address);
  return errno == EACCES;
}

void check_socket_path(const std::string& path) {
  if (path.empty() || path.size() >= sizeof(sockaddr_un::sun_path)) {
    throw std::runtime_error("the path of a socket must have 1 to 107 bytes");
  }
}

std::string ask_unix_socket(const std::string& path, const std::string& request,
                            std::chrono::milliseconds timeout) {
  check_socket_path(path);
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  path.copy(address.sun_path, path.size());
  const Socket socket(AF_UNIX, timeout);
  if (!socket.connect(address)) fail_to("connect to " + path);
  if (::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL) !=
      static_cast<ssize_t>(request.size())) {
    fail_to("write to " + path);
  }

  std::string reply;
  std::array<char, 16384> block{};
  while (const ssize_t size = ::recv(socket.get(), block.data(), block.size(), 0)) {
    if (size > 0) {
      reply.append(block.data(), static_cast<std::size_t>(size));
    } else if (errno != EINTR) {
      if (errno == EAGAIN) errno = ETIMEDOUT;
      fail_to("read from " + path);
    }
  }
  return reply;
}

}  // namespace wakedb::autoscale
