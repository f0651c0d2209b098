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

/// cpp-httplib refuses descriptors from 1024 on.
inline constexpr std::size_t most_streams = 800;

struct ServerOptions {
  Address address;
  /// With these it speaks TLS.
  std::string certificate_file = {};
  std::string key_file = {};
  std::chrono::milliseconds stall_timeout = std::chrono::seconds(30);
};

/// HTTP/1.1, with one request on each connection, and a thread for each that is being answered.
class HttpServer {
 public:
  using Handler = std::function<Response(const Request&)>;

  /// Listens, or throws Error. Many threads call `handler` at once.
  HttpServer(const ServerOptions& options, Traffic& traffic, Handler handler);
  ~HttpServer();

  std::string url() const;
  /// Answers requests until `stop`, and returns once every connection is closed.
  void run(std::stop_token stop);

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace wakedb::serve
