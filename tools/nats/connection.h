#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

struct __natsMsg;  // NOLINT(readability-identifier-naming): libnats names it.

namespace wakedb::nats {

/// Numbers a stream's messages, from 1.
using Sequence = std::uint64_t;

/// Which stream, and how to reach it. What is empty is not used.
struct Address {
  /// At least one, and each with a host.
  std::vector<std::string> urls;
  std::string stream;
  /// What the stream's subjects begin with.
  std::string prefix;
  /// What the subjects begin with on which the server answers, if not `_INBOX`.
  std::string inbox_prefix = {};
  std::string credentials_file = {};
  std::string token = {};
  std::string user = {};
  std::string password = {};
  std::string ca_file = {};
  std::string certificate_file = {};
  std::string key_file = {};
};

/// A failure of NATS, after which a new connection may do better.
class Outage : public std::runtime_error {
 public:
  explicit Outage(const std::string& what, bool likely_mistake = false)
      : std::runtime_error(what), likely_mistake_(likely_mistake) {}

  /// Wrong settings would explain it.
  bool likely_mistake() const { return likely_mistake_; }

 private:
  bool likely_mistake_;
};

struct Header {
  const char* name;
  std::string value;
};

/// A message that was received. What it returns lives as long as it does.
class Message {
 public:
  explicit Message(__natsMsg* owned);

  std::string_view subject() const;
  std::string_view reply() const;
  std::string_view data() const;
  /// Empty if there is none.
  std::string_view header(const char* name) const;
  /// Only for a message that was asked for by itself.
  Sequence sequence() const;

 private:
  std::unique_ptr<__natsMsg, void (*)(__natsMsg*)> message_;
};

struct StreamInfo {
  /// It holds nothing before `first`. A purge leaves `last` as it was.
  Sequence first = 1;
  Sequence last = 0;
  /// The most that the stream and the server take, headers included.
  std::size_t message_bytes = 0;
  std::vector<std::string> subjects;
  /// How many servers keep it.
  std::uint64_t replicas = 1;
};

struct PullConsumer {
  std::string name;
  /// The most messages that one request may ask for, or 0 for any number.
  std::uint64_t largest_batch = 0;
};

/// One connection to one server, for one stream. It never reconnects by itself, since what it had
/// buffered would then arrive after a hole. Failures throw Outage. One thread at a time may use it.
class Connection {
 public:
  /// Throws Error for a file of `address` that cannot be used. A stop request cuts it short.
  explicit Connection(const Address& address, const std::stop_token& stop = {});
  ~Connection();

  const Address& address() const { return address_; }
  void check_connected() const;

  /// Empty if there is no such stream.
  std::optional<StreamInfo> stream_info() const;
  /// Throws Outage if there is none, since a cluster that has just started can deny having one.
  StreamInfo existing_stream() const;
  /// The server's own JSON, which also has the settings that are newer than libnats.
  std::string stream_info_json() const;
  /// In files, and with no limits.
  StreamInfo create_stream(std::uint64_t replicas) const;
  std::optional<Message> message_at(Sequence sequence) const;
  std::optional<Message> last_message_on(const std::string& subject) const;
  /// Makes one that takes no acknowledgements. The server removes it once it is idle.
  PullConsumer create_consumer(const std::string& subject, Sequence start) const;
  /// Removes it sooner than that, if the server can be reached.
  void remove_consumer(const std::string& name) const noexcept;

  /// Sends a message soon. Its answers come to receive(), on a subject that ends with `.TAG`.
  void send(const std::string& subject, const std::vector<Header>& headers, std::string_view data,
            std::uint64_t tag) const;
  std::optional<Message> receive(std::chrono::milliseconds timeout) const;
  /// Throws an Outage for an answer that never came.
  [[noreturn]] void report_silence() const;

 private:
  struct Handles;

  Address address_;
  std::unique_ptr<Handles> handles_;
};

/// At its end, libnats stops its threads and frees its memory. It must outlive every
/// Connection, and end before main() does.
struct LibraryScope {
  LibraryScope() = default;
  LibraryScope(const LibraryScope&) = delete;
  LibraryScope& operator=(const LibraryScope&) = delete;
  ~LibraryScope();
};

}  // namespace wakedb::nats
