#include "serve/peer.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cstring>

#include "program/descriptor.h"
#include "serve/user_namespace.h"

namespace wakedb::serve {
namespace {

/// Copies an address and its port, in network order as they are.
void copy_endpoint(const sockaddr_storage& from, __be32* address, __be16& port) {
  if (from.ss_family == AF_INET) {
    sockaddr_in name{};
    std::memcpy(&name, &from, sizeof name);
    std::memcpy(address, &name.sin_addr, sizeof name.sin_addr);
    port = name.sin_port;
  } else {
    // The kernel takes a pair of mapped IPv4 addresses for what they are.
    sockaddr_in6 name{};
    std::memcpy(&name, &from, sizeof name);
    std::memcpy(address, &name.sin6_addr, sizeof name.sin6_addr);
    port = name.sin6_port;
  }
}

/// Asks the kernel for the socket that is bound to `source` and connected to `destination`. See
/// sock_diag(7).
std::optional<inet_diag_msg> find_socket(const sockaddr_storage& source,
                                         const sockaddr_storage& destination) {
  const program::Descriptor kernel(
      ::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  struct {
    nlmsghdr header;
    inet_diag_req_v2 query;
  } request{};
  request.header.nlmsg_len = sizeof request;
  request.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
  request.header.nlmsg_flags = NLM_F_REQUEST;
  request.query.sdiag_family = static_cast<__u8>(source.ss_family);
  request.query.sdiag_protocol = IPPROTO_TCP;
  request.query.idiag_states = ~0U;
  inet_diag_sockid& id = request.query.id;
  copy_endpoint(source, id.idiag_src, id.idiag_sport);
  copy_endpoint(destination, id.idiag_dst, id.idiag_dport);
  // This finds a socket that is bound to the loopback device, as well as one that is bound to none.
  id.idiag_if = ::if_nametoindex("lo");
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;

  // Only a privileged process can send to this kind of socket, so the reply is the kernel's. It is
  // there once send() returns, and the attributes at its end are cut off.
  struct {
    nlmsghdr header;
    inet_diag_msg found;
  } reply{};
  if (!kernel || ::send(kernel.get(), &request, sizeof request, 0) != ssize_t{sizeof request} ||
      ::recv(kernel.get(), &reply, sizeof reply, MSG_DONTWAIT) != ssize_t{sizeof reply} ||
      reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
    return std::nullopt;
  }
  return reply.found;
}

}  // namespace

std::optional<uid_t> peer_user(int socket) {
  sockaddr_storage ours{};
  sockaddr_storage theirs{};
  socklen_t our_size = sizeof ours;
  socklen_t their_size = sizeof theirs;
  if (::getsockname(socket, reinterpret_cast<sockaddr*>(&ours), &our_size) != 0 ||
      ::getpeername(socket, reinterpret_cast<sockaddr*>(&theirs), &their_size) != 0) {
    return std::nullopt;
  }
  const std::optional<inet_diag_msg> peer = find_socket(theirs, ours);
  // A socket that its process has closed lingers with no inode, and may be shown as root's.
  if (!peer || peer->idiag_inode == 0) return std::nullopt;
  // Where no connection matches, the kernel offers whichever socket listens at that port. The two
  // FIN_WAIT states are those of a client that has ended its request and still reads.
  const int state = peer->idiag_state;
  if (state != TCP_ESTABLISHED && state != TCP_FIN_WAIT1 && state != TCP_FIN_WAIT2) {
    return std::nullopt;
  }
  if (!is_certain_user(peer->idiag_uid)) return std::nullopt;
  return peer->idiag_uid;
}

}  // namespace wakedb::serve
