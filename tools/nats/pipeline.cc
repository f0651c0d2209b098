#include "nats/pipeline.h"

#include <fmt/format.h>
#include <simdjson.h>

#include "program/arguments.h"

namespace wakedb::nats {
namespace {

constexpr std::size_t most_bytes_in_flight = std::size_t{8} << 20;
constexpr std::chrono::seconds longest_wait_for_ack(5);

void check_acknowledges(const Message& answer, Sequence sequence) {
  const std::string_view text = answer.data();
  if (text.empty())
    throw Outage("nothing takes the messages: the stream has no leader, or is gone");
  thread_local simdjson::dom::parser parser;
  const auto json = parser.parse(text.data(), text.size());
  if (json["error"].error() == simdjson::SUCCESS || json["seq"].error() != simdjson::SUCCESS) {
    std::string_view reason;
    if (json["error"]["description"].get(reason) != simdjson::SUCCESS) reason = text;
    throw Outage(fmt::format("the stream refused a message: {}", reason));
  }
  const std::string_view subject = answer.subject();
  if (program::parse_whole_number(subject.substr(subject.rfind('.') + 1)) != sequence) {
    throw Outage("an acknowledgement was lost");
  }
}

}  // namespace

void send_and_await(const Connection& connection, const std::string& subject,
                    const std::vector<Header>& headers, std::string_view data, std::uint64_t tag) {
  connection.send(subject, headers, data, tag);
  const std::optional<Message> answer = connection.receive(longest_wait_for_ack);
  if (!answer) connection.report_silence();
  check_acknowledges(*answer, tag);
}

bool Pipeline::full() const {
  return in_flight_.size() >= most_messages_in_flight || bytes_in_flight_ >= most_bytes_in_flight;
}

void Pipeline::send(const Outgoing& message, Position done) {
  const RelayState& before = empty() ? acknowledged_ : in_flight_.back();
  const RelayState after{before.sequence + 1, message.mark, done, before.replicates};
  connection_.send(message.subject, headers_for(message.mark, before.last, before.sequence),
                   message.data, after.sequence);
  in_flight_.push_back(after);
  bytes_in_flight_ += message.data.size();
}

bool Pipeline::take_acknowledgement(std::chrono::milliseconds timeout) {
  const std::optional<Message> answer = connection_.receive(timeout);
  if (!answer) {
    silence_ += timeout;
    if (silence_ >= longest_wait_for_ack) connection_.report_silence();
    return false;
  }
  check_acknowledges(*answer, in_flight_.front().sequence);
  silence_ = {};
  acknowledged_ = in_flight_.front();
  in_flight_.pop_front();
  bytes_in_flight_ -= acknowledged_.last->end - acknowledged_.last->offset;
  return true;
}

}  // namespace wakedb::nats
