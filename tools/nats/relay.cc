#include "nats/relay.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "nats/pipeline.h"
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
    retry_.run([this] { session(); });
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
    });
    if (progress_ && progress_->replicates && !options_.replicate) {
      throw Error(ErrorCode::conflict,
                  fmt::format("consumer '{}' replicates, and a gap would stop its followers: give "
                              "--replicate, or drop the consumer first",
                              options_.name));
    }
  }

  void store() {
    if (progress_ == stored_) return;
    database_.write_async({}, [&](WriteTxn& txn) {
      write_relay_state(txn, options_.name, options_.address.stream, *progress_);
    });
    stored_ = progress_;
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
    try {
      const std::unique_ptr<MessageSource> source = resume(connection);
      store_if_room();
      publish(connection, *source);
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
        "cannot continue stream {}: {}. To begin anew, purge the stream and drop consumer '{}'",
        options_.address.stream, cause.what(), options_.name);
    if (cause.code() != ErrorCode::trimmed) return text;
    return fmt::format("{}, and then start the relay with {}", text, start);
  }

  StreamInfo open_stream(const Connection& connection) const {
    const Sequence taken = progress_ ? progress_->sequence : 0;
    std::optional<StreamInfo> stream = connection.stream_info();
    if ((stream ? stream->last : 0) < taken) {
      pause(time_before_second_look, stop_);
      stream = connection.stream_info();
    }
    if (!stream && taken > 0) throw Error(ErrorCode::other_history, "it was deleted");
    if (!stream) stream = connection.create_stream(options_.stream_replicas);
    check_settings(options_.address.stream, connection.stream_info_json(),
                   options_.replicate ? Content::records : Content::events);
    check_suits(*stream, options_.address);
    // After a failover or under a new name, only the stream shows that it has followers.
    const std::string records = record_subject(options_.address.prefix);
    if (!options_.replicate && connection.last_message_on(records)) {
      throw Error(ErrorCode::conflict,
                  fmt::format("stream {} holds records, and a gap would stop its followers: give "
                              "--replicate, or purge {} first",
                              options_.address.stream, records));
    }
    return *stream;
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
    const StreamInfo stream = open_stream(connection);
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
    if (options_.to) source->end_at(*options_.to);
    progress_ = progress;
    return source;
  }

  void publish(const Connection& connection, MessageSource& source) {
    Pipeline pipeline(connection, *progress_);
    while (true) {
      const bool stopping = stop_.stop_requested();
      if (const Outgoing* message = stopping || pipeline.full() ? nullptr : source.next()) {
        pipeline.send(*message, source.passed());
      } else if (!pipeline.empty()) {
        if (pipeline.take_acknowledgement(acknowledgement_slice)) retry_.working();
      } else {
        progress_->done = source.passed();
        if (stopping || source.finished()) return;
        rest(connection);
      }
      if (database_.clock().steady() >= next_store_) store_if_room();
    }
  }

  /// Sleeps until there is a new transaction, or something else to do.
  void rest(const Connection& connection) {
    connection.check_connected();
    retry_.working();
    const Duration longest = progress_ == stored_ ? Duration(time_between_idle_checks)
                                                  : next_store_ - database_.clock().steady();
    database_.wait_past(progress_->done.revision, {std::max(longest, Duration::zero()), stop_});
  }

  const Database& database_;
  const RelayOptions& options_;
  const std::stop_token stop_;
  Retry retry_;
  std::optional<RelayState> progress_;
  std::optional<RelayState> stored_;
  Instant next_store_;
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
