#include "serve/reply.h"

#include <poll.h>

#include <algorithm>
#include <memory>

#include "program/activity_log.h"

namespace wakedb::serve {
namespace {

/// A client has to take this much within the stall timeout.
constexpr std::size_t block_bytes = 64 << 10;

constexpr const char* content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

/// A body, whole or streamed, which the library asks for a block at a time.
class ReplyBody {
 public:
  ReplyBody(std::string text, Stream stream, Connections& connections,
            Connections::Connection& connection)
      : text_(std::move(text)),
        stream_(std::move(stream)),
        connections_(connections),
        connection_(connection) {}

  static ssize_t read(void* self, std::uint64_t /*offset*/, char* block, std::size_t size) {
    try {
      return static_cast<ReplyBody*>(self)->fill(block, std::min(size, block_bytes));
    } catch (const std::exception& error) {
      program::log_activity("a connection failed: {}", error.what());
      return MHD_CONTENT_READER_END_WITH_ERROR;
    }
  }

  static void destroy(void* self) { delete static_cast<ReplyBody*>(self); }

 private:
  ssize_t fill(char* block, std::size_t size) {
    if (sent_bytes_ == text_.size() && stream_) {
      connections_.enter(connection_, Connections::State::working);
      std::optional<std::string> piece = stream_();
      if (!piece) stream_ = nullptr;
      text_ = std::move(piece).value_or("");
      sent_bytes_ = 0;
    }
    connections_.enter(connection_, Connections::State::sending);
    const std::size_t copied = text_.copy(block, size, sent_bytes_);
    sent_bytes_ += copied;
    if (copied > 0) return static_cast<ssize_t>(copied);
    if (!stream_) return MHD_CONTENT_READER_END_OF_STREAM;
    // After 0 the library asks again at once. It would see that a client has left only by writing.
    return client_has_left() ? MHD_CONTENT_READER_END_WITH_ERROR : 0;
  }

  bool client_has_left() const {
    pollfd watched{connection_.socket(), POLLRDHUP, 0};
    return ::poll(&watched, 1, 0) > 0;
  }

  std::string text_;
  std::size_t sent_bytes_ = 0;
  Stream stream_;
  Connections& connections_;
  Connections::Connection& connection_;
};

}  // namespace

bool queue_reply(MHD_Connection* client, Response response, Connections& connections,
                 Connections::Connection& connection) {
  auto& headers = response.headers;
  headers.insert(headers.end(), {{"Content-Type", response.content_type},
                                 {"Cache-Control", "no-store"},
                                 {"Content-Security-Policy", content_policy},
                                 {"Referrer-Policy", "no-referrer"},
                                 {"X-Content-Type-Options", "nosniff"}});
  // To HEAD, libmicrohttpd 0.9.75 sends a stream's closing chunk, which would be taken for the
  // start of the next answer.
  if (response.stream) headers.emplace_back("Connection", "close");

  const std::uint64_t size = response.stream ? MHD_SIZE_UNKNOWN : response.body.size();
  auto body = std::make_unique<ReplyBody>(std::move(response.body), std::move(response.stream),
                                          connections, connection);
  const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> reply(
      MHD_create_response_from_callback(size, std::clamp<std::uint64_t>(size, 1, block_bytes),
                                        ReplyBody::read, body.get(), ReplyBody::destroy),
      MHD_destroy_response);
  if (!reply) return false;
  [[maybe_unused]] const ReplyBody* owned_by_reply = body.release();

  for (const auto& [name, value] : headers) {
    if (MHD_add_response_header(reply.get(), name.c_str(), value.c_str()) != MHD_YES) return false;
  }
  connections.enter(connection, Connections::State::sending);
  return MHD_queue_response(client, static_cast<unsigned>(response.status), reply.get()) == MHD_YES;
}

}  // namespace wakedb::serve
