#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "nats/connection.h"
#include "nats/message_source.h"
#include "nats/relay_state.h"

namespace wakedb::nats {

inline constexpr std::size_t most_messages_in_flight = 1024;

/// Publishes one message, and throws Outage unless the stream acknowledges it. No other message of
/// the connection may have had this `tag`.
void send_and_await(const Connection& connection, const std::string& subject,
                    const std::vector<Header>& headers, std::string_view data, std::uint64_t tag);

/// Publishes without waiting for each acknowledgement. Every message names the sequence that it
/// must follow, so once one is lost or refused, the stream refuses all that were sent behind it.
class Pipeline {
 public:
  /// It moves `acknowledged` on, over an unbroken run of acknowledgements. Both must outlive it.
  Pipeline(const Connection& connection, RelayState& acknowledged)
      : connection_(connection), acknowledged_(acknowledged) {}

  bool empty() const { return in_flight_.empty(); }
  bool full() const;

  /// `done` is what RelayState::done will be once the stream has the message.
  void send(const Outgoing& message, Position done);
  /// Takes the oldest message's acknowledgement. False if that does not come within `timeout`.
  /// Throws Outage for any other answer, and after a long silence.
  bool take_acknowledgement(std::chrono::milliseconds timeout);

 private:
  const Connection& connection_;
  RelayState& acknowledged_;
  /// What each message will make of `acknowledged_`.
  std::deque<RelayState> in_flight_;
  std::size_t bytes_in_flight_ = 0;
  std::chrono::milliseconds silence_{};
};

}  // namespace wakedb::nats
