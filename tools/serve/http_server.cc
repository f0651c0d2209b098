// HTTP and TLS are libmicrohttpd's. With a thread for each connection it lets a route or a stream
// simply block, it gives out the socket so that a stalled client can be dropped, and its C header
// costs next to nothing to compile. civetweb serves from a fixed pool of threads, which idle
// connections use up, and hides the socket. Boost.Beast leaves accepting, threads and the TLS
// handshake to its caller, and its templates are slow to compile.

#include "serve/http_server.h"

#include <fmt/format.h>
#include <microhttpd.h>
#include <sys/resource.h>
#include <wakedb/error.h>

#include <array>
#include <cstdarg>
#include <cstdio>

#include "program/activity_log.h"
#include "program/arguments.h"
#include "program/text_input.h"
#include "serve/connections.h"
#include "serve/listener.h"
#include "serve/peer.h"
#include "serve/reply.h"

namespace wakedb::serve {
namespace {

constexpr std::size_t longest_target_bytes = 8 << 10;
constexpr std::size_t longest_head_bytes = 64 << 10;
/// The library's buffer for each connection. It refuses by itself a head that does not fit.
constexpr std::size_t connection_memory_bytes = 2 * longest_head_bytes;
/// No route takes a body. One of up to this size is read all the same, because closing a connection
/// with input unread resets it, and the client may then lose the answer.
constexpr std::uint64_t longest_skipped_body_bytes = 1 << 20;
constexpr std::size_t longest_pem_bytes = 1 << 20;

/// A cursor holds a row's indexed values, and so may be long through no fault of the client.
std::size_t cursor_bytes_in(std::string_view target) {
  const std::size_t start = target.find("cursor=");
  return start == target.npos ? 0 : std::min(target.find('&', start), target.size()) - start;
}
constexpr const char* tls_priorities = "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2";

/// Raises the limit on open files as far as the process may, and returns it. It is usually kept at
/// 1,024 for the sake of select(), which nothing here uses.
std::size_t claim_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{.rlim_cur = limit.rlim_max, .rlim_max = limit.rlim_max};
  return ::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

std::string read_pem(const std::string& path) {
  std::optional<std::string> text = program::TextInput(path, {}).read_all(longest_pem_bytes);
  if (text) return std::move(*text);
  throw Error(ErrorCode::invalid_argument, path + " is too large for a certificate or a key");
}

std::string header_of(MHD_Connection* client, const char* name) {
  const char* value = MHD_lookup_connection_value(client, MHD_HEADER_KIND, name);
  return value != nullptr ? value : "";
}

bool announces_long_body(MHD_Connection* client) {
  return program::parse_whole_number(header_of(client, "Content-Length")).value_or(0) >
         longest_skipped_body_bytes;
}

/// Null if there was no memory to keep track of it.
Connections::Connection* connection_of(MHD_Connection* client) {
  return static_cast<Connections::Connection*>(
      MHD_get_connection_info(client, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context);
}

/// Runs the body of a callback, since no exception may pass through the library.
template <typename Action>
bool without_throwing(const Action& action) {
  try {
    action();
    return true;
  } catch (const std::exception& error) {
    program::log_activity("a connection failed: {}", error.what());
    return false;
  }
}

/// What is kept of a request from its first line to the end of its answer.
struct Exchange {
  /// As it was sent. The library's decoded path cannot tell "%2F" from "/".
  std::string target;
  bool has_head = false;
};

}  // namespace

class HttpServer::Daemon {
 public:
  Daemon(ServerOptions options, Traffic& traffic, Handler handler)
      : options_(std::move(options)),
        handler_(std::move(handler)),
        limits_(ConnectionLimits::within(claim_descriptors())),
        connections_(limits_, options_.stall_timeout, traffic) {
    start();
  }

  ~Daemon() { MHD_stop_daemon(daemon_); }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;

  std::string url() const { return (has_tls() ? "https://" : "http://") + options_.address.text(); }
  void run(const std::stop_token& stop) { connections_.watch(stop); }

 private:
  bool has_tls() const { return !options_.key_file.empty(); }

  void start() {
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD |
                     MHD_USE_POLL | MHD_USE_ITC | MHD_USE_ERROR_LOG;
    std::vector<MHD_OptionItem> settings{
        {MHD_OPTION_CONNECTION_LIMIT, static_cast<std::intptr_t>(limits_.accepted), nullptr},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, connection_memory_bytes, nullptr}};
    if (has_tls()) {
      flags |= MHD_USE_TLS;
      certificate_ = read_pem(options_.certificate_file);
      key_ = read_pem(options_.key_file);
      settings.push_back({MHD_OPTION_HTTPS_MEM_CERT, 0, certificate_.data()});
      settings.push_back({MHD_OPTION_HTTPS_MEM_KEY, 0, key_.data()});
      settings.push_back({MHD_OPTION_HTTPS_PRIORITIES, 0, const_cast<char*>(tls_priorities)});
    }
    // From here on the socket is the library's.
    settings.push_back({MHD_OPTION_LISTEN_SOCKET, listen_at(options_.address), nullptr});
    settings.push_back({MHD_OPTION_END, 0, nullptr});

    // clang-format off
    daemon_ = MHD_start_daemon(flags, 0, nullptr, nullptr, on_request, this,
                               MHD_OPTION_EXTERNAL_LOGGER, on_message, this,
                               MHD_OPTION_NOTIFY_CONNECTION, on_connection, this,
                               MHD_OPTION_URI_LOG_CALLBACK, on_target, this,
                               MHD_OPTION_NOTIFY_COMPLETED, on_completed, this,
                               MHD_OPTION_ARRAY, settings.data(),
                               MHD_OPTION_END);
    // clang-format on
    if (daemon_ != nullptr) return;

    std::string_view reason = first_message_.data();
    reason = reason.substr(0, reason.find('\n'));
    if (!has_tls()) throw Error(ErrorCode::io, fmt::format("cannot serve: {}", reason));
    throw Error(ErrorCode::invalid_argument,
                fmt::format("cannot use {} as a certificate with the key in {}: {}",
                            options_.certificate_file, options_.key_file, reason));
  }

  Response respond(MHD_Connection* client, Connections::Connection& connection, const char* method,
                   const std::string& target) {
    if (!connections_.begin_answer(connection)) {
      return error_response(503, "busy", "there are too many connections, or the server is ending");
    }
    if (target.size() - cursor_bytes_in(target) > longest_target_bytes) {
      return error_response(414, "invalid_argument", "the URL is too long: the limit is 8 KiB");
    }
    if (MHD_get_connection_info(client, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size >
        longest_head_bytes) {
      return error_response(400, "invalid_argument",
                            "the request is too long: the limit is 64 KiB");
    }
    return handler_({.method = method,
                     .target = target,
                     .host = header_of(client, "Host"),
                     .authorization = header_of(client, "Authorization"),
                     .nomad_token = header_of(client, "X-Nomad-Token"),
                     .user = peer_user(connection.socket())});
  }

  // The library's callbacks follow, in the order in which a connection meets them.

  /// The first message says why starting failed. Later ones are about clients' mistakes.
  [[gnu::format(printf, 2, 0)]] static void on_message(void* self, const char* format,
                                                       va_list values) {
    Daemon& daemon = *static_cast<Daemon*>(self);
    if (daemon.has_message_.exchange(true)) return;
    std::vsnprintf(daemon.first_message_.data(), daemon.first_message_.size(), format, values);
  }

  static void on_connection(void* self, MHD_Connection* client, void** context,
                            MHD_ConnectionNotificationCode event) {
    Connections& connections = static_cast<Daemon*>(self)->connections_;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
      const int socket =
          MHD_get_connection_info(client, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
      without_throwing([&] { *context = &connections.open(socket); });
    } else if (*context != nullptr) {
      connections.close(*static_cast<Connections::Connection*>(*context));
    }
  }

  static void* on_target(void* /*self*/, const char* target, MHD_Connection* /*client*/) {
    Exchange* exchange = nullptr;
    without_throwing([&] { exchange = new Exchange{.target = target != nullptr ? target : ""}; });
    return exchange;
  }

  /// Called for a request's head, for each part of its body, and at its end. Only an answer that is
  /// given at the end leaves the connection open.
  static MHD_Result on_request(void* self, MHD_Connection* client, const char* /*path*/,
                               const char* method, const char* version, const char* /*body*/,
                               std::size_t* body_bytes, void** context) {
    Daemon& daemon = *static_cast<Daemon*>(self);
    auto* exchange = static_cast<Exchange*>(*context);
    Connections::Connection* connection = connection_of(client);
    if (exchange == nullptr || connection == nullptr) return MHD_NO;
    bool goes_on = true;
    const bool survived = without_throwing([&] {
      if (!std::exchange(exchange->has_head, true) && !announces_long_body(client)) return;
      if (std::exchange(*body_bytes, 0) > 0) return;
      Response response = daemon.respond(client, *connection, method, exchange->target);
      if (response.must_arrive_whole && std::string_view(version) == MHD_HTTP_VERSION_1_0) {
        response = error_response(400, "invalid_argument",
                                  "a download needs HTTP/1.1, in which a file that is cut short "
                                  "can be told from a whole one");
      }
      goes_on = queue_reply(client, std::move(response), daemon.connections_, *connection);
    });
    return survived && goes_on ? MHD_YES : MHD_NO;
  }

  static void on_completed(void* self, MHD_Connection* client, void** context,
                           MHD_RequestTerminationCode /*reason*/) {
    delete static_cast<Exchange*>(std::exchange(*context, nullptr));
    if (Connections::Connection* connection = connection_of(client)) {
      static_cast<Daemon*>(self)->connections_.enter(*connection, Connections::State::waiting);
    }
  }

  ServerOptions options_;
  Handler handler_;
  ConnectionLimits limits_;
  Connections connections_;
  std::string certificate_;
  std::string key_;
  std::atomic<bool> has_message_ = false;
  std::array<char, 256> first_message_{};
  MHD_Daemon* daemon_ = nullptr;
};

HttpServer::HttpServer(const ServerOptions& options, Traffic& traffic, Handler handler)
    : daemon_(std::make_unique<Daemon>(options, traffic, std::move(handler))) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const { return daemon_->url(); }

void HttpServer::run(const std::stop_token& stop) { daemon_->run(stop); }

}  // namespace wakedb::serve
