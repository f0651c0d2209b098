#pragma once

#include <wakedb/subscription.h>

#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "nats/relay_state.h"

namespace wakedb::nats {

struct Outgoing {
  std::string subject;
  std::string_view data;
  Mark mark;
};

/// Whether its record is no longer the one that was committed.
bool has_lost_content(const Transaction& transaction);
/// No change after this revision has expired.
Revision expired_through(const Snapshot& snapshot);

/// The events that a database's log makes, in order, from any message on. It gives only what is
/// durable, and waits for nothing but that.
class MessageSource {
 public:
  /// Goes on after `from`. Throws as Database::read_log() does.
  MessageSource(const Database& database, std::string prefix, const RelayState& from,
                std::size_t piece_bytes);
  MessageSource(const MessageSource&) = delete;
  MessageSource& operator=(const MessageSource&) = delete;

  /// It lives until the next call. Null at the end of the log, and now and then in a long run of
  /// transactions that make no message. Throws ErrorCode::trimmed rather than leave out an event
  /// that has expired.
  const Outgoing* next();
  /// Every message of the transactions up to here has been given.
  Position passed() const { return has_more() ? before_ : log_.position(); }

  /// It begins no transaction after `last`.
  void end_at(Revision last) { last_ = last; }
  bool finished() const { return !has_more() && log_.position().revision >= last_; }

 private:
  bool has_more() const { return !message_.mark.ends_transaction(); }
  bool begin_next_transaction();
  void check_nothing_is_lost() const;
  void begin_transaction(Position position);
  void begin_item(std::uint64_t item);
  void skip_through(const Mark& sent);

  const Database database_;
  const std::string prefix_;
  const std::size_t piece_bytes_;
  Revision last_ = std::numeric_limits<Revision>::max();

  Revision durable_ = 0;
  LogReader log_;
  Subscription feed_;
  /// The events of this transaction or, if it has none, perhaps of a later one.
  MaybeBatch batch_;
  std::optional<Transaction> transaction_;
  Position before_;

  std::string json_;
  Outgoing message_;
};

}  // namespace wakedb::nats
