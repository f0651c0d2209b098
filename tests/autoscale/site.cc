#include "site.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <random>
#include <set>
#include <thread>

#include "detached_process.h"
#include "local_servers.h"
#include "program/descriptor.h"
#include "program/run_process.h"
#include "socket.h"

namespace wakedb::autoscale {
namespace {

using namespace std::chrono_literals;

std::uint16_t free_port(const std::string& address) {
  std::random_device random;
  while (true) {
    // Below the ports that the kernel gives to clients.
    const auto port = std::uniform_int_distribution<std::uint16_t>(20000, 30000)(random);
    if (is_free(address, port)) return port;
  }
}

}  // namespace

const char* const autoscale_program = AUTOSCALE_PROGRAM;
const char* const wakedb_program = WAKEDB_PROGRAM;
const char* const http_server_program = HTTP_SERVER_PROGRAM;

std::optional<std::string> http_get(const std::string& address, std::uint16_t port) {
  const program::Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{30, 0};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const sockaddr_in place = internet_address(address, port);
  const std::string_view request = "GET / HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n";
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&place), sizeof place) != 0 ||
      ::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0) {
    return std::nullopt;
  }
  std::array<char, 1024> block{};
  const ssize_t size = ::recv(socket.get(), block.data(), block.size(), MSG_WAITALL);
  const std::string_view reply(block.data(), size < 0 ? 0 : static_cast<std::size_t>(size));
  const std::size_t body = reply.find("\r\n\r\n127.");
  if (!reply.starts_with("HTTP/1.1 200") || body == std::string_view::npos) return std::nullopt;
  return std::string(reply.substr(body + 4));
}

// Local servers never have a 0 in their address.
Site::Site()
    : front_address_(fmt::format("127.0.{}.{}", ::getpid() / 250 % 250 + 1, ::getpid() % 250 + 1)),
      port_(free_port(front_address_)) {}

Site::~Site() {
  try {
    LocalServers local(servers(), {}, 0ms);
    for (const std::string& group : local.groups()) {
      for (const ServerReport& server : local.list(group)) local.remove(group, server.id);
    }
    if (!haproxy_) return;
    haproxy_->signal(SIGTERM);
    haproxy_->wait();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "could not clean up: %s\n", error.what());
  }
}

void Site::start_haproxy() {
  testing::write_file(directory_ / "haproxy.cfg", fmt::format(R"(global
  stats socket {} level admin
  nbthread 1
  maxconn 100
defaults
  mode http
  retries 0
  timeout connect 30s
  timeout client 30s
  timeout server 30s
frontend web
  bind {}:{}
  default_backend web
backend web
  balance roundrobin
)",
                                                              socket(), front_address_, port_));
  // Debian puts it outside an ordinary user's PATH.
  const std::string usual = "/usr/sbin/haproxy";
  haproxy_.emplace(std::vector<std::string>{
      std::filesystem::exists(usual) ? usual : program::check_runnable("haproxy"), "-W", "-db",
      "-f", directory_ / "haproxy.cfg"});
  if (!eventually([&] { return !haproxy_process().empty(); })) {
    throw std::runtime_error("HAProxy did not start: " + haproxy_->wait(1s).err);
  }
}

void Site::reload_haproxy() {
  const std::string old_process = haproxy_process();
  std::chrono::steady_clock::time_point next_signal;
  const bool reloaded = eventually([&] {
    const std::string process = haproxy_process();
    // Its master ignores the signal until it has finished the start or reload before.
    if (process == old_process && std::chrono::steady_clock::now() >= next_signal) {
      haproxy_->signal(SIGUSR2);
      next_signal = std::chrono::steady_clock::now() + 5s;
    }
    return !process.empty() && process != old_process;
  });
  if (!reloaded) throw std::runtime_error("HAProxy did not reload");
}

std::string Site::haproxy_process() const {
  try {
    const std::string info = ask_unix_socket(socket(), "show info\n", 10s);
    const std::size_t start = info.find("\nPid:");
    return info.substr(start, info.find('\n', start + 1) - start);
  } catch (const std::exception&) {
    return {};
  }
}

std::vector<int> Site::processes(const std::string& group) const {
  std::error_code missing;
  const std::set<std::filesystem::path> files(
      std::filesystem::directory_iterator(servers() + "/" + group, missing), {});
  std::vector<int> ids;
  for (const auto& file : files) {
    if (const auto id = DetachedProcess(file).id()) ids.push_back(*id);
  }
  return ids;
}

}  // namespace wakedb::autoscale
