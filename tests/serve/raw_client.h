#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wakedb::testing {

/// A connection to a server on 127.0.0.1 that reads only when asked. A call that is still blocked
/// after Process::patience throws.
class RawClient {
 public:
  explicit RawClient(const std::string& origin);
  ~RawClient();
  RawClient(const RawClient&) = delete;
  RawClient& operator=(const RawClient&) = delete;

  /// False if the server has closed the connection.
  bool send(std::string_view bytes);
  /// Everything up to the end of the connection.
  std::string read_all();
  /// Takes what comes before the next `end`, and that too. Empty if the connection ends first.
  std::optional<std::string> take_through(std::string_view end);

 protected:
  /// Appends to `received_`. False at the end of the connection.
  bool receive();

  std::string received_;

 private:
  int socket_;
};

/// A client of /v1/event/stream. Like Nomad's own, it offers to take gzip.
class StreamClient : public RawClient {
 public:
  /// Returns once it has the head of the answer.
  StreamClient(const std::string& origin, const std::string& query);

  int status() const { return status_; }
  /// The next line of a chunked body. Empty at its end.
  std::optional<std::string> line();
  /// The next line that is no heartbeat.
  std::optional<std::string> frame();
  /// The body has ended as HTTP says it should, and was not cut off.
  bool ended_cleanly() const { return ended_cleanly_; }

 private:
  bool read_chunk();

  int status_ = 0;
  std::string body_;
  bool ended_cleanly_ = false;
};

}  // namespace wakedb::testing
