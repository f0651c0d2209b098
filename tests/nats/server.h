#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "support/files.h"
#include "support/process.h"

namespace wakedb::testing {

/// Polls `condition`, and throws if it does not hold within Process::patience.
void wait_until(std::string_view what, const std::function<bool()>& condition);

/// A loopback port that no other test is given, even while nothing listens on it.
class ReservedPort {
 public:
  ReservedPort();
  ~ReservedPort();
  ReservedPort(const ReservedPort&) = delete;
  ReservedPort& operator=(const ReservedPort&) = delete;

  /// "127.0.0.1:PORT"
  std::string address() const { return "127.0.0.1:" + std::to_string(number_); }
  int number() const { return number_; }
  bool has_listener() const;
  /// Becomes a server that asks its next client for TLS, and then says nothing more. Returns once
  /// the client has begun the handshake.
  void stall_a_handshake();

 private:
  int socket_;
  int client_ = -1;
  int number_ = 0;
};

/// A nats-server with JetStream. It keeps its port and its streams from one start to the next.
class NatsServer {
 public:
  /// `settings` are more lines for its configuration, and `jetstream` for that block of it.
  /// Returns once it listens.
  void start(const std::string& settings = {}, const std::string& jetstream = {});
  void kill() { process_.reset(); }
  /// Lets it write out what it has acknowledged.
  void stop();

  std::string url() const { return "nats://" + port_.address(); }
  int port() const { return port_.number(); }
  std::string store() const { return directory_ / "store"; }

 private:
  TempDirectory directory_;
  ReservedPort port_;
  std::optional<Process> process_;
};

}  // namespace wakedb::testing
