#include "nats/relay.h"

#include <fmt/format.h>
#include <wakedb/failover.h>

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "nats/pipeline.h"
#include "nats/record_sender.h"
#include "nats/record_stream.h"
#include "nats/resumption.h"
#include "nats/stream_settings.h"
#include "nats/subjects.h"

namespace wakedb::nats {
namespace {

using namespace std::chrono_literals;

constexpr auto time_between_stores = 50ms;
constexpr auto time_between_stores_without_room = 500ms;
/// How long a new transaction can wait behind an acknowledgement that is slow to come.
constexpr auto acknowledgement_slice = 2ms;
constexpr auto time_between_idle_checks = 1s;
/// A cluster that has just started can deny having a stream, or its messages.
constexpr auto time_before_second_look = 1s;

void check_suits(const StreamInfo& stream, const Address& address) {
  // Messages are counted by their sequence, so the stream must have no others.
  if (stream.subjects != std::vector{address.prefix + ".>"}) {
    throw Error(ErrorCode::conflict,
                fmt::format("stream {} must take the subjects {}.> and no others: edit it, or give "
                            "--subject-prefix",
                            address.stream, address.prefix));
  }
  if (stream.message_bytes < 2 * header_room_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("stream {} takes messages of {} bytes, and a relay needs {}",
                            address.stream, stream.message_bytes, 2 * header_room_bytes));
  }
}

/// Throws ErrorCode::trimmed if a relay that began at `start` would come to expired changes.
void check_nothing_expired(const Database& database, const RelayState& start) {
  Revision expired_through = 0;
  {
    const Snapshot now = database.snapshot();
    const Schema schema = now.schema();
    for (const TableDef* table : schema.tables_in_history()) {
      expired_through = std::max(expired_through, now.floor(*table));
    }
  }
  if (expired_through <= start.done.revision) return;
  MessageSource trial(database, {}, start, std::numeric_limits<std::size_t>::max());
  trial.end_at(expired_through);
  while (!trial.finished()) trial.next();
}

class Relay {
 public:
  Relay(const Database& database, const RelayOptions& options)
      : database_(database),
        options_(options),
        stop_(options.supervision.stop),
        retry_(options.supervision) {}

  std::optional<Revision> run() {
    load();
    try {
      if (records_ && records_->superseded_by != 0) throw Superseded(records_->superseded_by);
      retry_.run([this] { session(); });
    } catch (const Superseded& superseded) {
      step_down(superseded.epoch());
    }
    if (!progress_) return std::nullopt;
    store();
    database_.sync();
    return progress_->done.revision;
  }

 private:
  void load() {
    // Only a writer is sure to see the last commit of an instance that died before it was synced.
    database_.write({}, [&](const WriteTxn& txn) {
      progress_ = stored_ = read_relay_state(txn, options_.name, options_.address.stream);
      records_ = stored_records_ = read_record_state(txn, options_.name, options_.address.stream);
    });
    if ((records_ || (progress_ && progress_->replicates)) && !options_.replicate) {
      throw Error(ErrorCode::conflict,
                  fmt::format("consumer '{}' replicates, and a gap would stop its followers: give "
                              "--replicate, or drop the consumer first",
                              options_.name));
    }
  }

  [[noreturn]] void step_down(Sequence epoch) {
    demote(database_);
    // Storing this also wakes whoever waits for the relay.
    records_->superseded_by = epoch;
    store_if_room();
    database_.sync();
    throw Error(
        ErrorCode::other_history,
        fmt::format("a replica was promoted in epoch {} of stream {}, so this database now refuses "
                    "writes. Run \"wakedb rejoin\" to make it follow the new primary",
                    epoch, options_.address.stream));
  }

  bool is_stored() const { return progress_ == stored_ && records_ == stored_records_; }

  void store() {
    // Only a promotion makes a consumer that has no place among the events.
    if (is_stored() || (!progress_ && !stored_records_)) return;
    database_.write_async({}, [&](WriteTxn& txn) {
      if (progress_) write_relay_state(txn, options_.name, options_.address.stream, *progress_);
      if (records_) write_record_state(txn, options_.name, options_.address.stream, *records_);
    });
    stored_ = progress_;
    stored_records_ = records_;
    next_store_ = database_.clock().steady() + time_between_stores;
  }

  /// The stream itself shows how far the relay has got, so it can go on while storing must wait.
  void store_if_room() {
    try {
      store();
      if (std::exchange(lacks_room_, false))
        options_.supervision.report("the position is stored again");
    } catch (const Error& error) {
      if (error.code() != ErrorCode::no_space) throw;
      next_store_ = database_.clock().steady() + time_between_stores_without_room;
      if (std::exchange(lacks_room_, true)) return;
      options_.supervision.report(
          fmt::format("cannot store the position: {}; going on, and trying again", error.what()));
    }
  }

  void session() {
    store_if_room();
    const Connection connection(options_.address, stop_);
    const Connection record_connection(records_address(options_.address), stop_);
    try {
      // The records come first, since they tell whether this is still the primary.
      std::optional<RecordSender> records;
      if (options_.replicate) {
        const StreamInfo stream =
            open_stream(record_connection, records_ ? records_->sequence : 0, Content::records);
        records.emplace(database_, record_connection, stream, records_);
      } else {
        check_has_no_records(record_connection);
      }
      const std::unique_ptr<MessageSource> source = resume(connection);
      if (records && !records->has_place()) records->begin_after(first_record_place());
      store_if_room();
      publish(connection, *source, records ? &*records : nullptr);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::trimmed && error.code() != ErrorCode::other_history) throw;
      throw Error(error.code(), refusal_text(error), error.floor());
    }
  }

  std::string refusal_text(const Error& cause) const {
    const std::string_view start =
        options_.replicate ? "--after now, and each replica from a backup that is taken afterwards"
                           : "--after now";
    if (is_new_ && !progress_) {
      return fmt::format("cannot begin stream {}: {}. Start the relay with {}",
                         options_.address.stream, cause.what(), start);
    }
    std::string text = fmt::format(
        "cannot continue stream {}: {}. To begin anew, purge the stream{} and drop consumer '{}'",
        options_.address.stream, cause.what(),
        options_.replicate ? " and " + records_address(options_.address).stream + "," : "",
        options_.name);
    if (cause.code() != ErrorCode::trimmed && options_.replicate) {
      return text +
             ". Do not do that if a replica has been promoted, since the streams are then the new "
             "primary's: stop this database's writers, and run `wakedb rejoin`";
    }
    if (cause.code() != ErrorCode::trimmed) return text;
    return fmt::format("{}, and then start the relay with {}", text, start);
  }

  /// The stream is known to have `taken` so many messages.
  StreamInfo open_stream(const Connection& connection, Sequence taken, Content content) const {
    std::optional<StreamInfo> stream = connection.stream_info();
    if ((stream ? stream->last : 0) < taken) {
      pause(time_before_second_look, stop_);
      stream = connection.stream_info();
    }
    if (!stream && taken > 0) {
      throw Error(ErrorCode::other_history, connection.address().stream + " was deleted");
    }
    if (!stream) stream = connection.create_stream(options_.stream_replicas);
    check_settings(connection.address().stream, connection.stream_info_json(), content);
    check_suits(*stream, connection.address());
    return *stream;
  }

  /// After a failover or under a new name, only the stream shows that it has followers.
  static void check_has_no_records(const Connection& connection) {
    const std::optional<StreamInfo> stream = connection.stream_info();
    if (!stream || stream->first > stream->last) return;
    throw Error(ErrorCode::conflict,
                fmt::format("stream {} holds records, and a gap would stop its followers: give "
                            "--replicate, or purge it first",
                            connection.address().stream));
  }

  /// Records begin where the events stand, or earlier if that was asked for.
  Position first_record_place() const {
    if (!options_.after || *options_.after >= progress_->done.revision) return progress_->done;
    return database_.read_log(*options_.after).position();
  }

  RelayState beginning() const {
    const Revision after = options_.after.value_or(database_.snapshot().floor());
    const RelayState start{.done = database_.read_log(after).position(),
                           .replicates = options_.replicate};
    // Finding out on the way would leave a consumer behind that keeps all history from expiring.
    check_nothing_expired(database_, start);
    return start;
  }

  std::unique_ptr<MessageSource> resume(const Connection& connection) {
    const StreamInfo stream =
        open_stream(connection, progress_ ? progress_->sequence : 0, Content::events);
    const Resumption found = find_resumption(database_, connection, stream, progress_);
    is_new_ = !found.from;
    RelayState progress = found.from ? *found.from : beginning();
    progress.sequence = stream.last;
    if (found.may_repeat) {
      options_.supervision.report(
          fmt::format("the stream took messages that it no longer holds, so what follows revision "
                      "{} may be sent twice",
                      progress.done.revision));
    }
    progress.replicates = options_.replicate;
    auto source = std::make_unique<MessageSource>(database_, options_.address.prefix, progress,
                                                  piece_bytes_for(stream));
    progress_ = progress;
    return source;
  }

  /// An event waits until the stream of records has its transaction. So the fence there also keeps
  /// out the events of every commit that the next primary lacks.
  void publish(const Connection& connection, MessageSource& source, RecordSender* records) {
    const Revision last = options_.to.value_or(std::numeric_limits<Revision>::max());
    Pipeline pipeline(connection, *progress_);
    while (true) {
      source.end_at(records != nullptr ? std::min(last, records_->done.revision) : last);
      const bool stopping = stop_.stop_requested();
      if (const Outgoing* message = stopping || pipeline.full() ? nullptr : source.next()) {
        pipeline.send(*message, source.passed());
      } else if (!pipeline.empty()) {
        if (pipeline.take_acknowledgement(acknowledgement_slice)) retry_.working();
      } else {
        progress_->done = source.passed();
        if (stopping) return;
        if (records != nullptr && records->send_more(last)) {
          retry_.working();
        } else if (source.finished() && source.passed().revision >= last) {
          return;
        } else {
          rest(connection, records);
        }
      }
      if (database_.clock().steady() >= next_store_) store_if_room();
    }
  }

  /// Sleeps until there is a new transaction, or something else to do.
  void rest(const Connection& connection, const RecordSender* records) {
    connection.check_connected();
    if (records != nullptr && database_.clock().steady() >= next_look_) {
      if (!records->is_alone())
        throw Outage("another publisher has written to the stream of records");
      next_look_ = database_.clock().steady() + time_between_idle_checks;
    }
    retry_.working();
    const Duration longest =
        is_stored() ? Duration(time_between_idle_checks) : next_store_ - database_.clock().steady();
    database_.wait_past(progress_->done.revision, {std::max(longest, Duration::zero()), stop_});
  }

  const Database& database_;
  const RelayOptions& options_;
  const std::stop_token stop_;
  Retry retry_;
  std::optional<RelayState> progress_;
  std::optional<RelayState> stored_;
  std::optional<RecordState> records_;
  std::optional<RecordState> stored_records_;
  Instant next_store_;
  /// When an idle relay next looks for a promotion.
  Instant next_look_;
  bool lacks_room_ = false;
  /// Neither the stream nor the database knew of a relay.
  bool is_new_ = false;
};

}  // namespace

std::optional<Revision> relay(const Database& database, const RelayOptions& options) {
  std::optional<ConsumerLock> lock = database.lock_consumer(options.name, Wait::none());
  if (!lock) {
    options.supervision.report("another instance is active: standing by");
    lock = database.lock_consumer(options.name, options.supervision.stop);
  }
  return lock ? Relay(database, options).run() : std::nullopt;
}

}  // namespace wakedb::nats
