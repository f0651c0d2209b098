#include "serve/connection.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <wakedb/error.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

namespace wakedb::serve {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_request_bytes = 64 << 10;
constexpr std::chrono::milliseconds request_timeout = 10s;
constexpr auto farewell_timeout = 1s;
constexpr int stop_check_milliseconds = 100;
// With little waiting in the kernel, a slow reader shows progress often.
constexpr int unsent_bytes = 128 << 10;

auto now() { return std::chrono::steady_clock::now(); }

template <typename Value>
void set_option(int socket, int level, int name, Value value) {
  ::setsockopt(socket, level, name, &value, sizeof value);
}

void require_tls(bool succeeded, std::string_view what, const std::string& path) {
  if (succeeded) return;
  const unsigned long error = ERR_get_error();
  const char* reason = ERR_SYSTEM_ERROR(error) ? std::strerror(ERR_GET_REASON(error))
                                               : ERR_reason_error_string(error);
  throw Error(ErrorCode::invalid_argument, fmt::format("cannot use {} as {}: {}", path, what,
                                                       reason != nullptr ? reason : "unknown"));
}

}  // namespace

TlsContext load_tls(const std::string& certificate_file, const std::string& key_file) {
  TlsContext tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!tls) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(tls.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  require_tls(SSL_CTX_use_certificate_chain_file(tls.get(), certificate_file.c_str()) == 1,
              "a certificate", certificate_file);
  require_tls(SSL_CTX_use_PrivateKey_file(tls.get(), key_file.c_str(), SSL_FILETYPE_PEM) == 1 &&
                  SSL_CTX_check_private_key(tls.get()) == 1,
              "the certificate's key", key_file);
  return tls;
}

Connection::Connection(int socket, const TlsContext& tls, std::chrono::milliseconds stall_timeout,
                       std::stop_token stop)
    : socket_(socket),
      stall_timeout_(stall_timeout),
      stop_(std::move(stop)),
      tls_(tls ? SSL_new(tls.get()) : nullptr, SSL_free),
      request_deadline_(now() + std::min(request_timeout, stall_timeout)) {
  ::fcntl(socket_, F_SETFL, O_NONBLOCK);
  set_option(socket_, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket_, IPPROTO_TCP, TCP_NOTSENT_LOWAT, unsent_bytes);
  if (!tls) return;
  failed_ = !tls_ || SSL_set_fd(tls_.get(), socket_) != 1;
  // The first read does the handshake.
  if (!failed_) SSL_set_accept_state(tls_.get());
}

Connection::~Connection() {
  // A reset frees what a stalled client left unread.
  if (stalled_) set_option(socket_, SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
  if (!failed_) finish();
  ::close(socket_);
}

// Closing with input unread would reset the connection, and could take the answer with it.
void Connection::finish() {
  if (tls_) SSL_shutdown(tls_.get());
  ::shutdown(socket_, SHUT_WR);
  const Instant deadline = now() + farewell_timeout;
  std::array<char, 16 << 10> unread{};
  while (wait_for(POLLIN, deadline) && ::recv(socket_, unread.data(), unread.size(), 0) > 0) {
  }
}

ssize_t Connection::read(char* bytes, std::size_t size) {
  while (!failed_ && request_bytes_ < longest_request_bytes) {
    if (tls_) ERR_clear_error();
    const ssize_t moved = tls_ ? SSL_read(tls_.get(), bytes, static_cast<int>(size))
                               : ::recv(socket_, bytes, size, 0);
    if (moved > 0) {
      request_bytes_ += static_cast<std::size_t>(moved);
      return moved;
    }
    failed_ = !wait_for(awaited(moved, POLLIN), request_deadline_);
  }
  return -1;
}

ssize_t Connection::write(const char* bytes, std::size_t size) {
  if (size == 0) return 0;
  size = std::min<std::size_t>(size, unsent_bytes);
  const Instant deadline = now() + stall_timeout_;
  while (!failed_) {
    if (tls_) ERR_clear_error();
    const ssize_t moved = tls_ ? SSL_write(tls_.get(), bytes, static_cast<int>(size))
                               : ::send(socket_, bytes, size, MSG_NOSIGNAL);
    if (moved > 0) return moved;
    failed_ = !wait_for(awaited(moved, POLLOUT), deadline);
    stalled_ = failed_ && now() >= deadline;
  }
  return -1;
}

bool Connection::connected() const {
  pollfd watched{socket_, POLLRDHUP, 0};
  return !failed_ && ::poll(&watched, 1, 0) <= 0;
}

short Connection::awaited(ssize_t result, short plain_event) const {
  if (!tls_) return result < 0 && (errno == EAGAIN || errno == EINTR) ? plain_event : short{0};
  const int error = SSL_get_error(tls_.get(), static_cast<int>(result));
  if (error == SSL_ERROR_WANT_READ) return POLLIN;
  return error == SSL_ERROR_WANT_WRITE ? short{POLLOUT} : short{0};
}

bool Connection::wait_for(short event, Instant deadline) const {
  pollfd watched{socket_, event, 0};
  while (event != 0 && now() < deadline && !stop_.stop_requested()) {
    if (::poll(&watched, 1, stop_check_milliseconds) > 0) return true;
  }
  return false;
}

}  // namespace wakedb::serve
