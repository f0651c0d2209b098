#include "nats/record_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "nats/mark.h"
#include "nats/subjects.h"
#include "program/arguments.h"
#include "program/text_parts.h"

namespace wakedb::nats {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t messages_in_a_pull = 2048;
constexpr std::uint64_t bytes_in_a_pull = std::uint64_t{8} << 20;
constexpr std::chrono::nanoseconds life_of_a_pull = 1s;
constexpr auto longest_silence = 5s;
constexpr auto time_between_stop_checks = 100ms;

/// A sequence that only earlier revisions come before. A message that is gone, or is no relay's,
/// makes the answer lower than it need be.
Sequence find_start(const Connection& connection, const StreamInfo& stream, Revision revision) {
  Sequence low = stream.first;
  for (Sequence high = stream.last + 1; low < high;) {
    const Sequence middle = low + (high - low) / 2;
    const std::optional<Message> message = connection.message_at(middle);
    const std::optional<Mark> mark = message ? mark_of(*message) : std::nullopt;
    if (mark && mark->position.revision < revision) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace

RecordReader::RecordReader(const Connection& connection, const StreamInfo& stream,
                           Revision revision)
    : connection_(connection),
      sequence_(find_start(connection, stream, revision) - 1),
      consumer_(
          connection.create_consumer(record_subject(connection.address().prefix), sequence_ + 1)),
      pull_subject_(fmt::format("$JS.API.CONSUMER.MSG.NEXT.{}.{}", connection.address().stream,
                                consumer_.name)),
      pull_bytes_(bytes_in_a_pull + stream.message_bytes) {}

std::optional<Message> RecordReader::next(const std::stop_token& stop) {
  for (auto silence = 0ms; !stop.stop_requested();) {
    if (awaited_ == 0) ask_for_more();
    std::optional<Message> message = connection_.receive(time_between_stop_checks);
    if (!message) {
      silence += time_between_stop_checks;
      if (silence >= longest_silence) connection_.report_silence();
    } else if (!message->reply().empty()) {
      count(*message);
      return message;
    } else {
      awaited_ = 0;
      const std::string_view status = message->header("Status");
      const std::string_view description = message->header("Description");
      if (status == "408") break;
      if (description.find("MaxBytes") != description.npos || description == "Batch Completed") {
        continue;
      }
      throw Outage(fmt::format("the stream stopped sending: {} {}", status, description));
    }
  }
  return std::nullopt;
}

void RecordReader::ask_for_more() {
  awaited_ = messages_in_a_pull;
  if (consumer_.largest_batch > 0) awaited_ = std::min(awaited_, consumer_.largest_batch);
  connection_.send(pull_subject_, {},
                   fmt::format(R"({{"batch":{},"max_bytes":{},"expires":{}}})", awaited_,
                               pull_bytes_, life_of_a_pull.count()),
                   0);
}

// The reply subject is $JS.ACK.STREAM.CONSUMER.DELIVERIES.SEQUENCE.COUNT.TIME.PENDING, or the same
// with a domain and an account after ACK.
void RecordReader::count(const Message& message) {
  const std::vector<std::string_view> tokens = program::split(message.reply(), '.');
  const std::size_t at = tokens.size() == 9 ? 5 : 7;
  if (tokens.size() < at + 4 || program::parse_whole_number(tokens[at + 1]) != delivered_ + 1) {
    throw Outage("a message was lost on its way from the stream");
  }
  sequence_ = program::parse_whole_number(tokens[at]).value_or(sequence_);
  ++delivered_;
  --awaited_;
}

}  // namespace wakedb::nats
