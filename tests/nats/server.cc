#include "nats/server.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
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

ReservedPort::~ReservedPort() { ::close(socket_); }

bool ReservedPort::has_listener() const {
  const int probe = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address = loopback(number_);
  const int result = ::connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address);
  ::close(probe);
  return result == 0;
}

void NatsServer::start(const std::string& settings) {
  const std::string file = directory_ / "server.conf";
  write_file(
      file, fmt::format("listen: \"{}\"\nlog_file: \"{}\"\njetstream {{ store_dir: \"{}\" }}\n{}\n",
                        port_.address(), directory_ / "log", store(), settings));
  process_.emplace(std::vector<std::string>{WAKEDB_NATS_SERVER, "--config", file});
  wait_until("nats-server listens", [this] { return port_.has_listener(); });
}

void NatsServer::stop() {
  process_->signal(SIGINT);
  process_->wait();
  process_.reset();
}

}  // namespace wakedb::testing
