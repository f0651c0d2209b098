#pragma once

#include <netinet/in.h>

#include <chrono>
#include <cstdint>
#include <string>

namespace wakedb::autoscale {

// Failures throw std::system_error. Any thread may call these.

sockaddr_in internet_address(const std::string& address, std::uint16_t port);

/// Whether something listens at an IPv4 address of this machine.
bool accepts_connections(const std::string& address, std::uint16_t port);

/// Whether a server could listen there.
bool is_free(const std::string& address, std::uint16_t port);

/// Throws std::runtime_error if `path` is too long for a Unix socket.
void check_socket_path(const std::string& path);

/// Sends `request` to a Unix socket, and returns all that comes back until it is closed. `timeout`
/// bounds each wait.
std::string ask_unix_socket(const std::string& path, const std::string& request,
                            std::chrono::milliseconds timeout);

}  // namespace wakedb::autoscale
