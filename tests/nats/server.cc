#include "nats/server.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <system_error>

#include "support/eventually.h"

namespace wakedb::testing {
namespace {

sockaddr_in loopback(int port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(static_cast<std::uint16_t>(port));
  return address;
}

}  // namespace

void wait_until(std::string_view what, const std::function<bool()>& condition) {
  if (!eventually(condition)) {
    throw std::runtime_error(fmt::format("timed out waiting until {}", what));
  }
}

// A server can bind beside a socket that does not listen, if both allow the address to be reused.
ReservedPort::ReservedPort() : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const int yes = 1;
  sockaddr_in address = loopback(0);
  auto* general = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  if (::bind(socket_, general, length) != 0 || ::getsockname(socket_, general, &length) != 0 ||
      ::setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0) {
    throw std::system_error(errno, std::generic_category(), "reserving a port");
  }
  number_ = ntohs(address.sin_port);
}

ReservedPort::~ReservedPort() {
  ::close(socket_);
  if (client_ >= 0) ::close(client_);
}

void ReservedPort::stall_a_handshake() {
  const auto await_input = [](int descriptor) {
    pollfd wanted{.fd = descriptor, .events = POLLIN, .revents = 0};
    wait_until("the client speaks", [&] { return ::poll(&wanted, 1, 0) == 1; });
  };
  constexpr std::string_view greeting = "INFO {\"tls_required\":true,\"max_payload\":1048576}\r\n";
  ::listen(socket_, 1);
  await_input(socket_);
  client_ = ::accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC);
  if (client_ < 0) throw std::system_error(errno, std::generic_category(), "accepting a client");
  ::send(client_, greeting.data(), greeting.size(), MSG_NOSIGNAL);
  await_input(client_);
}

bool ReservedPort::has_listener() const {
  const int probe = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address = loopback(number_);
  const int result = ::connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address);
  ::close(probe);
  return result == 0;
}

void NatsServer::start(const std::string& settings, const std::string& jetstream) {
  const std::string file = directory_ / "server.conf";
  write_file(
      file,
      fmt::format("listen: \"{}\"\nlog_file: \"{}\"\njetstream {{ store_dir: \"{}\"\n{} }}\n{}\n",
                  port_.address(), directory_ / "log", store(), jetstream, settings));
  const char* other = std::getenv("WAKEDB_NATS_SERVER");
  process_.emplace(
      std::vector<std::string>{other != nullptr ? other : WAKEDB_NATS_SERVER, "--config", file});
  wait_until("nats-server listens", [this] { return port_.has_listener(); });
}

void NatsServer::stop() {
  process_->signal(SIGINT);
  process_->wait();
  process_.reset();
}

}  // namespace wakedb::testing
