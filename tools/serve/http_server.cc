#include "serve/http_server.h"

#include <fmt/format.h>
#include <httplib.h>
#include <wakedb/error.h>

#include <cstring>

#include "program/activity_log.h"
#include "serve/connection.h"
#include "serve/connection_threads.h"

namespace wakedb::serve {
namespace {

// The library turns down descriptors from here on, so no more connections than this are served.
constexpr std::size_t most_connections = FD_SETSIZE;

constexpr const char* content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

class ConnectionStream final : public httplib::Stream {
 public:
  explicit ConnectionStream(Connection& connection) : connection_(connection) {}

  bool is_readable() const override { return true; }
  bool is_writable() const override { return connection_.connected(); }
  ssize_t read(char* bytes, size_t size) override { return connection_.read(bytes, size); }
  ssize_t write(const char* bytes, size_t size) override { return connection_.write(bytes, size); }
  void get_remote_ip_and_port(std::string&, int&) const override {}
  void get_local_ip_and_port(std::string&, int&) const override {}
  socket_t socket() const override { return connection_.socket(); }

 private:
  Connection& connection_;
};

class ConnectionQueue final : public httplib::TaskQueue {
 public:
  void enqueue(std::function<void()> serve) override { threads_.start(serve); }
  void shutdown() override { threads_.wait_for_all(); }

 private:
  ConnectionThreads threads_{most_connections};
};

void deliver(Response from, httplib::Response& to) {
  to.status = from.status;
  for (const auto& [name, value] : from.headers) to.set_header(name, value);
  if (!from.stream) return to.set_content(from.body, from.content_type);
  to.set_chunked_content_provider(from.content_type, [stream = std::move(from.stream)](
                                                         std::size_t, httplib::DataSink& sink) {
    const auto write = [&](std::string_view text) { return sink.write(text.data(), text.size()); };
    stream({.write = write, .connected = sink.is_writable});
    sink.done();
    return true;
  });
}

// The library would cut answers to ranges, and its compression would hold a stream's frames back.
void ask_for_plain_answer(httplib::Request& request) {
  request.ranges.clear();
  request.headers.erase("Accept-Encoding");
}

Response library_refusal(int status) {
  // That is how it turns down a descriptor that is too high.
  if (status == 500) return error_response(503, "busy", "there are too many connections");
  return error_response(status, "invalid_argument", "the request is malformed, or too long");
}

Request request_from(const httplib::Request& request) {
  return {.method = request.method,
          .target = request.target,
          .host = request.get_header_value("Host"),
          .authorization = request.get_header_value("Authorization"),
          .nomad_token = request.get_header_value("X-Nomad-Token")};
}

}  // namespace

class HttpServer::Listener final : public httplib::Server {
 public:
  Listener(ServerOptions options, Traffic& traffic, HttpServer::Handler handler)
      : options_(std::move(options)), traffic_(traffic) {
    if (!options_.key_file.empty()) tls_ = load_tls(options_.certificate_file, options_.key_file);
    new_task_queue = [] { return new ConnectionQueue; };
    set_default_headers({{"Cache-Control", "no-store"},
                         {"Content-Security-Policy", content_policy},
                         {"Referrer-Policy", "no-referrer"},
                         {"X-Content-Type-Options", "nosniff"}});
    // Before routing, no body has been read.
    set_pre_routing_handler([handler = std::move(handler)](const auto& request, auto& response) {
      deliver(handler(request_from(request)), response);
      return HandlerResponse::Handled;
    });
    set_error_handler(HandlerWithResponse([](const auto&, auto& response) {
      if (!response.body.empty()) return HandlerResponse::Unhandled;
      deliver(library_refusal(response.status), response);
      return HandlerResponse::Handled;
    }));
    bind();
  }

  ~Listener() override { ::close(socket_); }

  std::string url() const { return (tls_ ? "https://" : "http://") + options_.address.text(); }

  void run(const std::stop_token& stop) {
    stop_ = stop;
    // Server::stop() does nothing if it comes before the first accept.
    const std::stop_callback on_stop(stop, [this] {
      svr_sock_ = INVALID_SOCKET;
      ::shutdown(socket_, SHUT_RDWR);
    });
    if (listen_after_bind()) return;
    socket_ = INVALID_SOCKET;  // The library has closed it.
    throw Error(ErrorCode::io, "cannot accept connections any more");
  }

 private:
  void bind() {
    // The library's default is SO_REUSEPORT, with which two servers would share the port.
    set_socket_options([](socket_t socket) {
      const int on = 1;
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
    Address& address = options_.address;
    int port = address.port;
    if (port == 0) {
      port = bind_to_any_port(address.host);
    } else if (!bind_to_port(address.host, port)) {
      port = -1;
    }
    if (port < 0) {
      const char* reason = std::strerror(errno);
      throw Error(ErrorCode::io, fmt::format("cannot listen at {}: {}", address.text(), reason));
    }
    address.port = static_cast<std::uint16_t>(port);
    socket_ = svr_sock_;
    // Its backlog is 5.
    ::listen(socket_, SOMAXCONN);
  }

  bool process_and_close_socket(socket_t socket) override {
    Connection connection(socket, tls_, options_.stall_timeout, stop_);
    ConnectionStream stream(connection);
    try {
      bool closed = false;
      process_request(stream, true, closed, ask_for_plain_answer);
    } catch (const std::exception& error) {
      program::log_activity("a connection failed: {}", error.what());
    }
    if (connection.stalled()) ++traffic_.stalled_clients;
    return true;
  }

  ServerOptions options_;
  Traffic& traffic_;
  TlsContext tls_;
  socket_t socket_ = INVALID_SOCKET;
  std::stop_token stop_;
};

HttpServer::HttpServer(const ServerOptions& options, Traffic& traffic, Handler handler)
    : listener_(std::make_unique<Listener>(options, traffic, std::move(handler))) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const { return listener_->url(); }

void HttpServer::run(std::stop_token stop) { listener_->run(stop); }

}  // namespace wakedb::serve
