#pragma once

#include <wakedb/database.h>

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "nats/connection.h"
#include "nats/relay_state.h"

namespace wakedb::nats {

/// Another database was promoted or, if the epoch is `unseen_epoch`, may have been.
class Superseded : public std::runtime_error {
 public:
  explicit Superseded(Sequence epoch) : std::runtime_error("superseded"), epoch_(epoch) {}

  Sequence epoch() const { return epoch_; }

 private:
  Sequence epoch_;
};

/// Throws ErrorCode::trimmed if anything has expired or was erased in a record after `position`.
void check_records_are_intact(const Database& database, Position position);

/// Publishes a log's durable records to the stream of records, one message at a time. After any
/// failure it must be made anew.
class RecordSender {
 public:
  /// Finds its place in the stream. Throws Superseded, or ErrorCode::other_history if the stream
  /// does not fit the database. It keeps `state` up to date. All three must outlive it.
  RecordSender(const Database& database, const Connection& connection, const StreamInfo& stream,
               std::optional<RecordState>& state);

  /// False if neither the stream nor the state says where to go on. Then begin_after() must.
  bool has_place() const { return state_.has_value(); }
  void begin_after(Position position);

  /// Sends a message with what comes next up to revision `last`, and waits until the stream has
  /// it. False if there is nothing to send. Throws ErrorCode::trimmed at a record in which anything
  /// has expired or was erased. The events of all earlier records must have been published, and
  /// `last_event` is the revision of the last of them.
  bool send_more(Revision last, Revision last_event);
  /// Throws Outage if the stream has taken anything from anyone else since this was made.
  void look_at_stream();

  /// Whether the stream was last seen with nothing that shows which history it holds.
  bool lacks_history() const { return lacks_history_; }
  /// Sends a start, which shows that while there is no record to send. The state must have been
  /// stored with `owes_start`, since a relay has to account for messages that leave the stream.
  void send_start();

 private:
  bool has_next(Revision last);
  bool next_is_intact() const;
  void note_events_of_next();
  void pass_next();
  void send(const Mark& mark, std::string_view data, std::size_t batched);

  const Database& database_;
  const Connection& connection_;
  std::optional<RecordState>& state_;
  const Sequence found_last_;
  const std::size_t piece_bytes_;
  bool lacks_history_ = false;

  std::optional<LogReader> log_;
  Revision durable_ = 0;
  std::optional<Transaction> transaction_;
  std::string first_record_;
  /// The next record, if it has been read, and how much of it the stream has.
  std::string_view record_;
  Position position_;
  std::size_t offset_ = 0;
  /// For the header of the message that is being made.
  Revision last_event_ = 0;
};

}  // namespace wakedb::nats
