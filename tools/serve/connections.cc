#include "serve/connections.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

namespace wakedb::serve {
namespace {

constexpr std::size_t most_answered = 1024;
constexpr std::chrono::milliseconds request_timeout = std::chrono::seconds(10);
constexpr std::chrono::milliseconds watch_interval{100};
constexpr std::chrono::milliseconds stopping_interval{5};

/// The socket has no room for more data.
bool is_backed_up(int socket) {
  pollfd writable{socket, POLLOUT, 0};
  return ::poll(&writable, 1, 0) == 0;
}

}  // namespace

ConnectionLimits ConnectionLimits::within(std::size_t descriptors) {
  // Counted in sixteenths, of which the last is left for the database's files.
  const std::size_t share = std::min(descriptors, 4 * most_answered) / 16;
  const std::size_t answered = std::min(most_answered, 13 * share);
  return {.answered = answered, .kept = answered + answered / 16 + 1, .accepted = 15 * share};
}

Connections::Connections(const ConnectionLimits& limits, std::chrono::milliseconds stall_timeout,
                         Traffic& traffic)
    : limits_(limits), stall_timeout_(stall_timeout), traffic_(traffic) {}

Connections::Connection& Connections::open(int socket) {
  const std::lock_guard lock(mutex_);
  if (all_.size() >= limits_.kept) make_room();
  opened_.notify_one();
  return all_.emplace_back(socket);
}

void Connections::close(Connection& connection) {
  const std::lock_guard lock(mutex_);
  set_state(connection, State::waiting);
  if (connection.stalled_) ++traffic_.stalled_clients;
  all_.remove_if([&](const Connection& each) { return &each == &connection; });
}

bool Connections::begin_answer(Connection& connection) {
  const std::lock_guard lock(mutex_);
  set_state(connection, State::working);
  return !stopping_ && answering_ <= limits_.answered;
}

void Connections::enter(Connection& connection, State state) {
  const std::lock_guard lock(mutex_);
  set_state(connection, state);
}

void Connections::watch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    opened_.wait(lock, stop, [this] { return !all_.empty(); });
    opened_.wait_for(lock, stop, watch_interval, [] { return false; });
    drop_late();
  }
  stopping_ = true;
  while (answering_ > 0) {
    drop_blocked();
    opened_.wait_for(lock, stopping_interval);
  }
}

void Connections::set_state(Connection& connection, State state) {
  if (connection.state_ != State::waiting) --answering_;
  if (state != State::waiting) ++answering_;
  connection.state_ = state;
  connection.since_ = std::chrono::steady_clock::now();
}

void Connections::make_room() {
  std::size_t kept = 0;
  Connection* oldest = nullptr;
  for (Connection& each : all_) {
    if (each.dropped_) continue;
    ++kept;
    if (each.state_ != State::waiting) continue;
    if (oldest == nullptr || each.since_ < oldest->since_) oldest = &each;
  }
  if (kept >= limits_.kept && oldest != nullptr) drop(*oldest);
}

void Connections::drop_late() {
  const Instant now = std::chrono::steady_clock::now();
  for (Connection& each : all_) {
    if (each.dropped_) continue;
    const auto waited = std::chrono::duration_cast<std::chrono::milliseconds>(now - each.since_);
    if (each.state_ == State::waiting && waited >= std::min(request_timeout, stall_timeout_)) {
      drop(each);
    } else if (each.state_ == State::sending && waited >= stall_timeout_ &&
               is_backed_up(each.socket_)) {
      // Closing with a reset frees what the client left unread.
      const linger reset{.l_onoff = 1, .l_linger = 0};
      ::setsockopt(each.socket_, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
      each.stalled_ = true;
      drop(each);
    }
  }
}

void Connections::drop_blocked() {
  for (Connection& each : all_) {
    if (each.state_ == State::sending && is_backed_up(each.socket_)) drop(each);
  }
}

void Connections::drop(Connection& connection) {
  connection.dropped_ = true;
  ::shutdown(connection.socket_, SHUT_RDWR);
}

}  // namespace wakedb::serve
