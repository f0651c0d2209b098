#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wakedb::serve {

/// All that the routes see of a request. A header that is missing is empty.
struct Request {
  std::string method = "GET";
  /// The path and the query, as they were sent.
  std::string target = {};
  std::string host = {};
  std::string authorization = {};
  std::string nomad_token = {};
  /// Who sent it, if that is a user of this machine and the kernel can tell.
  std::optional<uid_t> user = {};
};

/// Gives the next piece of a body, or nothing at its end. It is asked only once the client has
/// taken the piece before. While it has nothing to send it should wait, but for less than a second,
/// and then give an empty piece, so that the server can see whether the client is still there.
/// If it throws, the connection is broken off, and the client can tell that the body is not whole.
using Stream = std::function<std::optional<std::string>()>;

/// A piece ends with the item that takes it past this size, so that a stream needs little memory.
inline constexpr std::size_t piece_bytes = 64 << 10;

struct Response {
  std::string body = {};
  int status = 200;
  std::string content_type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers = {};
  /// If set, the rest of the body comes from here.
  Stream stream = {};
  /// The client must be able to tell if the stream breaks off.
  bool must_arrive_whole = false;
};

/// `{"error","code"}`. `more` is further members, each after a comma.
Response error_response(int status, std::string_view code, std::string_view message,
                        std::string_view more = {});

/// A request that is turned down for a reason that no ErrorCode names.
class Refusal : public std::runtime_error {
 public:
  Refusal(int http_status, const char* reason, const std::string& message)
      : std::runtime_error(message), status(http_status), code(reason) {}

  int status;
  const char* code;
};

/// What /metrics tells of the server itself. Any thread may use it.
struct Traffic {
  std::atomic<std::size_t> open_streams = 0;
  std::atomic<std::uint64_t> refused_streams = 0;
  std::atomic<std::uint64_t> stalled_clients = 0;
  std::atomic<std::uint64_t> requests = 0;
  std::atomic<std::uint64_t> failed_requests = 0;
};

}  // namespace wakedb::serve
