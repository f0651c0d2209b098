#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "serve/address.h"
#include "serve/http.h"

namespace wakedb::serve {

/// Of the 1,024 requests that can be answered at once, this leaves some for other routes.
inline constexpr std::size_t most_streams = 800;

struct ServerOptions {
  Address address;
  /// With these it speaks TLS.
  std::string certificate_file = {};
  std::string key_file = {};
  std::chrono::milliseconds stall_timeout = std::chrono::seconds(30);
};

/// HTTP/1.1, with a thread for each connection. A connection can carry many requests.
class HttpServer {
 public:
  using Handler = std::function<Response(const Request&)>;

  /// Listens and begins to answer, or throws Error. Many threads call `handler` at once, until this
  /// object is destroyed. It raises the process's limit on open files.
  HttpServer(const ServerOptions& options, Traffic& traffic, Handler handler);
  ~HttpServer();

  std::string url() const;
  /// Enforces the timeouts until `stop`, and returns once the answers under way are sent. Streams
  /// must end by themselves at `stop`.
  void run(const std::stop_token& stop);

 private:
  class Daemon;
  std::unique_ptr<Daemon> daemon_;
};

}  // namespace wakedb::serve
