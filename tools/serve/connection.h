#pragma once

#include <openssl/types.h>
#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <memory>
#include <stop_token>
#include <string>

namespace wakedb::serve {

using TlsContext = std::shared_ptr<SSL_CTX>;

/// Throws Error, naming the file that will not do.
TlsContext load_tls(const std::string& certificate_file, const std::string& key_file);

/// An accepted socket, which it owns, for one request. It bounds what cpp-httplib's own streams
/// leave open: the size of a request, the time to send it, and any wait once the server stops.
/// One thread at a time may use it.
class Connection {
 public:
  /// Without `tls` it speaks plain text.
  Connection(int socket, const TlsContext& tls, std::chrono::milliseconds stall_timeout,
             std::stop_token stop);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// These return how many bytes they moved, or -1.
  ssize_t read(char* bytes, std::size_t size);
  ssize_t write(const char* bytes, std::size_t size);

  bool connected() const;
  /// A write gave up, because the client took nothing for the stall timeout.
  bool stalled() const { return stalled_; }
  int socket() const { return socket_; }

 private:
  using Instant = std::chrono::steady_clock::time_point;

  /// What to poll for after a call that moved nothing, or 0 if the connection has ended.
  short awaited(ssize_t result, short plain_event) const;
  bool wait_for(short event, Instant deadline) const;
  void finish();

  int socket_;
  std::chrono::milliseconds stall_timeout_;
  std::stop_token stop_;
  std::unique_ptr<SSL, void (*)(SSL*)> tls_;
  Instant request_deadline_;
  std::size_t request_bytes_ = 0;
  bool failed_ = false;
  bool stalled_ = false;
};

}  // namespace wakedb::serve
