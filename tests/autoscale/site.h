#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/eventually.h"
#include "support/files.h"
#include "support/process.h"

namespace wakedb::autoscale {

using testing::eventually;

extern const char* const autoscale_program;
extern const char* const wakedb_program;
extern const char* const http_server_program;

/// The body of a whole answer with status 200, or else empty.
std::optional<std::string> http_get(const std::string& address, std::uint16_t port);

/// A directory for local servers and, on request, an HAProxy on loopback with a backend `web`,
/// which never retries a request. All of their processes end with it.
class Site {
 public:
  Site();
  ~Site();
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;

  std::string operator/(std::string_view name) const { return directory_ / name; }
  std::string servers() const { return directory_ / "servers"; }
  std::string socket() const { return directory_ / "admin.sock"; }
  /// It was free, and serves both HAProxy and the servers, which each have their own address.
  std::uint16_t port() const { return port_; }

  void start_haproxy();
  /// Returns once the new process answers.
  void reload_haproxy();
  std::optional<std::string> get() const { return http_get(front_address_, port_); }

  /// The ids of a group's running processes, in the order of their servers' ids.
  std::vector<int> processes(const std::string& group) const;

 private:
  // Empty if it does not answer.
  std::string haproxy_process() const;

  testing::TempDirectory directory_;
  std::string front_address_;
  std::uint16_t port_;
  std::optional<testing::Process> haproxy_;
};

}  // namespace wakedb::autoscale
