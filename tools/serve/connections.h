#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <list>
#include <mutex>
#include <stop_token>

#include "serve/http.h"

namespace wakedb::serve {

/// How many connections a server may hold.
struct ConnectionLimits {
  /// The limits for a process that may open so many files.
  static ConnectionLimits within(std::size_t descriptors);

  /// Requests that are being answered, including streams.
  std::size_t answered = 0;
  /// Open connections. It is above `answered`, so that some of them are always merely waiting.
  std::size_t kept = 0;
  /// Open connections together with those that were dropped and are not closed yet.
  std::size_t accepted = 0;
};

/// Decides which connections to drop: those that are late with a request, those that take no data,
/// and the one that has waited longest when a new one needs its place. The HTTP library's own
/// timeout will not do, because any byte restarts it and a quiet stream runs into it.
///
/// To drop a connection it shuts the socket down, and the library then closes it. Any thread may
/// call any member.
class Connections {
  using Instant = std::chrono::steady_clock::time_point;

 public:
  enum class State {
    /// The client's turn: it has yet to send a whole request.
    waiting,
    /// The server's turn: it is making the answer, or its next piece.
    working,
    /// The client's turn: it has yet to take that piece.
    sending
  };

  /// It lives from open() to close().
  class Connection {
   public:
    explicit Connection(int socket) : socket_(socket) {}
    int socket() const { return socket_; }

   private:
    friend class Connections;

    int socket_;
    State state_ = State::waiting;
    Instant since_ = std::chrono::steady_clock::now();
    bool dropped_ = false;
    bool stalled_ = false;
  };

  Connections(const ConnectionLimits& limits, std::chrono::milliseconds stall_timeout,
              Traffic& traffic);

  Connection& open(int socket);
  /// Must be called before the socket is closed.
  void close(Connection& connection);

  /// Enters State::working for a new request. False if there is no room to answer it, or if the
  /// server is stopping.
  bool begin_answer(Connection& connection);
  /// The time that a state allows starts again with each call.
  void enter(Connection& connection, State state);

  /// Drops late connections until `stop`. It then returns as soon as every answer is sent, without
  /// waiting for any client.
  void watch(const std::stop_token& stop);

 private:
  // These need the lock.
  void set_state(Connection& connection, State state);
  void make_room();
  void drop_late();
  void drop_blocked();
  static void drop(Connection& connection);

  const ConnectionLimits limits_;
  const std::chrono::milliseconds stall_timeout_;
  Traffic& traffic_;
  std::mutex mutex_;
  std::condition_variable_any opened_;
  std::list<Connection> all_;
  std::size_t answering_ = 0;
  bool stopping_ = false;
};

}  // namespace wakedb::serve
