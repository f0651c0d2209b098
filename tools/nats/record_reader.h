#pragma once

#include <wakedb/error.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "nats/connection.h"

namespace wakedb::nats {

/// Reads the messages on a stream's record subject, in order and with none left out, or throws
/// Outage. It keeps no state in the stream.
class RecordReader {
 public:
  /// Begins at or before the first message of `revision`. The connection must outlive it.
  RecordReader(const Connection& connection, const StreamInfo& stream, Revision revision);
  ~RecordReader() { connection_.remove_consumer(consumer_.name); }
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;

  /// Empty after a second or so with nothing new, and at a stop request.
  std::optional<Message> next(const std::stop_token& stop);
  /// The last message that was given, or else the one before the beginning.
  Sequence sequence() const { return sequence_; }

 private:
  void ask_for_more();
  void count(const Message& message);

  const Connection& connection_;
  Sequence sequence_;
  PullConsumer consumer_;
  std::string pull_subject_;
  std::uint64_t pull_bytes_;
  std::uint64_t delivered_ = 0;
  /// What may still come of the last request.
  std::uint64_t awaited_ = 0;
};

}  // namespace wakedb::nats
