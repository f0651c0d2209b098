// usage: autoscale_http_server ADDRESS PORT [stubborn]
//
// Answers each request, slowly, with its own address. SIGTERM ends it at once, so a server that is
// stopped before it has drained fails requests. A stubborn one ignores SIGTERM.

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

void answer(int client, const char* address) {
  std::string request;
  std::array<char, 1024> block{};
  while (!request.ends_with("\r\n\r\n")) {
    const ssize_t size = ::read(client, block.data(), block.size());
    if (size <= 0) return;
    request.append(block.data(), static_cast<std::size_t>(size));
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(40));
  const std::string body = address;
  const std::string reply =
      "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: " + std::to_string(body.size()) +
      "\r\n\r\n" + body;
  ::send(client, reply.data(), reply.size(), MSG_NOSIGNAL);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  if (argc > 3) std::signal(SIGTERM, SIG_IGN);
  // It outlives the autoscaler by design, but must not outlive a test that was killed for long.
  ::alarm(300);

  sockaddr_in place{};
  place.sin_family = AF_INET;
  place.sin_port = htons(static_cast<std::uint16_t>(std::stoi(argv[2])));
  const int listener = ::socket(AF_INET, SOCK_STREAM, 0);
  if (::inet_pton(AF_INET, argv[1], &place.sin_addr) != 1 ||
      ::bind(listener, reinterpret_cast<const sockaddr*>(&place), sizeof place) != 0 ||
      ::listen(listener, 64) != 0) {
    return 1;
  }
  while (true) {
    const int client = ::accept(listener, nullptr, nullptr);
    if (client < 0) continue;
    std::thread([client, argv] {
      answer(client, argv[1]);
      ::close(client);
    }).detach();
  }
}
