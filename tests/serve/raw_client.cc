#include "serve/raw_client.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <stdexcept>

#include "support/process.h"

namespace wakedb::testing {

RawClient::RawClient(const std::string& origin)
    : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  // With a fixed buffer, the kernel does not go on reading for a client that has stopped.
  const int buffer_bytes = 128 << 10;
  ::setsockopt(socket_, SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof buffer_bytes);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(static_cast<in_port_t>(std::stoi(origin.substr(origin.rfind(':') + 1))));
  if (::connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) return;
  ::close(socket_);
  throw std::runtime_error("cannot connect to " + origin);
}

RawClient::~RawClient() { ::close(socket_); }

bool RawClient::send(std::string_view bytes) {
  return ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

std::string RawClient::read_all() {
  while (receive()) {
  }
  return received_;
}

std::optional<std::string> RawClient::take_through(std::string_view end) {
  std::size_t found = 0;
  while ((found = received_.find(end)) == std::string::npos) {
    if (!receive()) return std::nullopt;
  }
  std::string text = received_.substr(0, found);
  received_.erase(0, found + end.size());
  return text;
}

bool RawClient::receive() {
  pollfd watched{socket_, POLLIN, 0};
  if (::poll(&watched, 1, static_cast<int>(Process::patience.count())) == 0) {
    throw std::runtime_error("the server neither sends nor closes");
  }
  std::array<char, 64 << 10> buffer{};
  const ssize_t size = ::recv(socket_, buffer.data(), buffer.size(), 0);
  if (size > 0) received_.append(buffer.data(), static_cast<std::size_t>(size));
  return size > 0;
}

StreamClient::StreamClient(const std::string& origin, const std::string& query)
    : RawClient(origin) {
  send("GET /v1/event/stream?" + query +
       " HTTP/1.1\r\nHost: localhost\r\nAccept-Encoding: gzip\r\n\r\n");
  const std::string head = take_through("\r\n\r\n").value();
  status_ = std::stoi(head.substr(head.find(' ')));
}

std::optional<std::string> StreamClient::line() {
  std::size_t end = 0;
  while ((end = body_.find('\n')) == std::string::npos) {
    if (!read_chunk()) return std::nullopt;
  }
  std::string text = body_.substr(0, end);
  body_.erase(0, end + 1);
  return text;
}

std::optional<std::string> StreamClient::frame() {
  std::optional<std::string> text = line();
  while (text == "{}") text = line();
  return text;
}

bool StreamClient::read_chunk() {
  const std::optional<std::string> head = ended_cleanly_ ? std::nullopt : take_through("\r\n");
  if (!head) return false;
  const std::size_t size = std::stoul(*head, nullptr, 16);
  while (received_.size() < size + 2) {
    if (!receive()) return false;
  }
  body_.append(received_, 0, size);
  received_.erase(0, size + 2);
  ended_cleanly_ = size == 0;
  return !ended_cleanly_;
}

}  // namespace wakedb::testing
