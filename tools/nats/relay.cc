#include "nats/relay.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <wakedb/detail/threads.h>
#include <wakedb/failover.h>
#include <wakedb/replica.h>

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "nats/pipeline.h"
#include "nats/record_sender.h"
#include "nats/record_stream.h"
#include "nats/relay_streams.h"
#include "nats/resumption.h"
#include "nats/subjects.h"

namespace wakedb::nats {
namespace {

using namespace std::chrono_literals;

constexpr auto time_between_stores = 50ms;
constexpr auto time_between_stores_without_room = 500ms;
/// How long a new transaction can wait behind an acknowledgement that is slow to come.
constexpr auto acknowledgement_slice = 2ms;
constexpr auto time_between_idle_checks = 1s;

/// Throws ErrorCode::trimmed if a relay that began at `start` would come to expired changes.
void check_nothing_expired(const Database& database, const RelayState& start) {
  const Revision last_expired = expired_through(database.snapshot());
  if (last_expired <= start.done.revision) return;
  MessageSource trial(database, {}, start, std::numeric_limits<std::size_t>::max());
  trial.end_at(last_expired);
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
    retry_.run([this] {
      try {
        session();
      } catch (const Superseded& superseded) {
        step_down(superseded.epoch());
      }
    });
    if (!progress_) return std::nullopt;
    store();
    database_.sync();
    return passed().revision;
  }

 private:
  void load() {
    // Only a writer is sure to see the last commit of an instance that died before it was synced.
    database_.write({}, [&](const WriteTxn& txn) {
      progress_ = stored_ = read_relay_state(txn, options_.name, options_.address.stream);
      relays_ = replicating_relays(txn, options_.address.stream);
      if (std::erase(relays_, options_.name) > 0)
        records_ = stored_records_ = read_record_state(txn, options_.address.stream);
      relays_.push_back(options_.name);
    });
    if ((records_ || (progress_ && progress_->replicates)) && !options_.replicate) {
      throw Error(ErrorCode::conflict,
                  fmt::format("consumer '{}' replicates, and a gap would stop its followers: give "
                              "--replicate, or drop the consumer first",
                              options_.name));
    }
  }

  /// Another relay of this database, or its promotion, may have noted more than this one knows.
  void learn_from_notes() {
    const Snapshot now = database_.snapshot();
    records_ = later_of(records_, read_record_state(now, options_.address.stream));
  }

  [[noreturn]] void step_down(Sequence epoch) {
    // The claim may be this database's own. A promotion notes its epoch before the database becomes
    // writable, so these two looks must come in this order.
    const bool was_replica = is_replica(database_);
    const Sequence own_epoch = records_->epoch;
    learn_from_notes();
    if (records_->epoch > own_epoch) throw Outage("this database has just been promoted");
    if (!was_replica) demote(database_);
    // Storing this also wakes whoever waits for the relay.
    records_->superseded_by = epoch;
    store_if_room();
    database_.sync();
    throw Error(ErrorCode::other_history, stepping_down_text(epoch));
  }

  std::string stepping_down_text(Sequence epoch) const {
    if (epoch == unseen_epoch) {
      return fmt::format(
          "stream {} has dropped messages unseen, and one may have been a promotion, so this "
          "database now refuses writes. If no replica was promoted, run \"wakedb promote --force\" "
          "on it. Otherwise make it anew from a backup of the new primary",
          records_address(options_.address).stream);
    }
    return fmt::format(
        "a replica was promoted in epoch {} of stream {}, so this database now refuses writes. Run "
        "\"wakedb rejoin\" to make it follow the new primary",
        epoch, options_.address.stream);
  }

  bool is_stored() const { return progress_ == stored_ && records_ == stored_records_; }

  /// Both streams have all up to here. Events stand later than records that began before them.
  Position passed() const {
    const bool owes_records = records_ && records_->done.revision < progress_->done.revision;
    return owes_records ? records_->done : progress_->done;
  }

  bool is_time_to_store() const {
    // Half leaves room for a note that a power cut takes back.
    const Sequence noted = stored_records_ ? stored_records_->sequence : 0;
    if (records_ && records_->sequence >= noted + padding_messages / 2 && !lacks_room_) return true;
    return database_.clock().steady() >= next_store_;
  }

  void store() {
    // Only a promotion makes a consumer that has no place among the events.
    if (is_stored() || (!progress_ && !stored_records_)) return;
    database_.write_async({}, [&](WriteTxn& txn) {
      // Reading is what reports a trim. What it took may be in flight already.
      if (progress_ && passed().revision >= txn.floor())
        txn.set_consumer_position(options_.name, passed());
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
    if (options_.replicate) learn_from_notes();
    if (records_ && records_->superseded_by != 0) throw Superseded(records_->superseded_by);
    const RelayStreams streams(options_, progress_ ? progress_->sequence : 0,
                               records_ ? records_->sequence : 0);
    try {
      // The records come first, since they tell whether this is still the primary.
      std::optional<RecordSender> records;
      if (options_.replicate) {
        open_records(streams, records);
      } else {
        streams.check_has_no_records();
      }
      const std::unique_ptr<MessageSource> source = resume(streams);
      if (records && !records->has_place()) begin_records(*records);
      store_if_room();
      publish(streams.events(), *source, records ? &*records : nullptr);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::trimmed && error.code() != ErrorCode::other_history) throw;
      throw Error(error.code(), refusal_text(error), error.floor());
    }
  }

  void open_records(const RelayStreams& streams, std::optional<RecordSender>& records) {
    const StreamInfo stream = streams.open(Content::records);
    try {
      records.emplace(database_, streams.records(), stream, records_);
    } catch (const Superseded& superseded) {
      if (superseded.epoch() != unseen_epoch) throw;
      // Messages may have gone while they were read, and a server that has only just become the
      // leader may not have them yet.
      if (stream.replicas > 1) detail::pause(time_before_second_look, stop_);
      records.emplace(database_, streams.records(), streams.open(Content::records), records_);
    }
  }

  bool was_promoted() const {
    const auto noted = read_record_state(database_.snapshot(), options_.address.stream);
    return options_.replicate && noted && noted->epoch > 0;
  }

  std::string refusal_text(const Error& cause) const {
    const std::string_view start =
        options_.replicate ? "--after now, and each replica from a backup that is taken afterwards"
                           : "--after now";
    if (is_new_ && !progress_ && was_promoted()) {
      return fmt::format(
          "stream {} is empty, so it cannot show that the old primary published all the events "
          "that this database no longer has: {}. Start the relay with --after, to say where its "
          "events begin",
          options_.address.stream, cause.what());
    }
    if ((is_new_ && !progress_) || may_begin_later_) {
      return fmt::format("cannot begin stream {}: {}. Start the relay with {}",
                         options_.address.stream, cause.what(), start);
    }
    std::string text = fmt::format(
        "cannot continue stream {0}: {1}. To begin anew, purge the stream{2} (as with \"nats "
        "stream "
        "purge {0}\") and drop consumer '{3}'",
        options_.address.stream, cause.what(),
        options_.replicate ? " and " + records_address(options_.address).stream : "",
        fmt::join(relays_, "' and '"));
    if (cause.code() != ErrorCode::trimmed && options_.replicate) {
      return text +
             ". Do not do that if a replica has been promoted, since the streams are then the new "
             "primary's: stop this database's writers, and run `wakedb rejoin`";
    }
    if (cause.code() != ErrorCode::trimmed) return text;
    return fmt::format("{}, and then start the relay with {}", text, start);
  }

  /// Records begin where the events stand, or earlier if that was asked for.
  void begin_records(RecordSender& records) {
    const bool is_earlier = options_.after && *options_.after < progress_->done.revision;
    may_begin_later_ = is_new_ || is_earlier;
    const Position place =
        is_earlier ? database_.read_log(*options_.after).position() : progress_->done;
    // Once a place is stored, --after no longer moves it.
    check_records_are_intact(database_, place);
    may_begin_later_ = false;
    records.begin_after(place);
  }

  /// For an empty stream of events. A new primary owes all that the old one may not have published.
  RelayState beginning(const Connection& records) const {
    if (!was_promoted()) return start_after(options_.after.value_or(database_.snapshot().floor()));
    try {
      return start_after(events_published_through(records).value_or(options_.after.value_or(0)));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::trimmed || !options_.after) throw;
      return start_after(*options_.after);
    }
  }

  RelayState start_after(Revision after) const {
    const RelayState start{.done = database_.read_log(after).position(),
                           .replicates = options_.replicate};
    // Finding out on the way would leave a consumer behind that keeps all history from expiring.
    check_nothing_expired(database_, start);
    return start;
  }

  std::unique_ptr<MessageSource> resume(const RelayStreams& streams) {
    const StreamInfo stream = streams.open(Content::events);
    const Resumption found = find_resumption(database_, streams.events(), stream, progress_,
                                             options_.replicate ? &streams.records() : nullptr);
    is_new_ = !found.from;
    RelayState progress = found.from ? *found.from : beginning(streams.records());
    progress.sequence = stream.last;
    if (found.may_repeat || (is_new_ && stream.last > 0 && was_promoted())) {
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
        const Revision last_event = progress_->last ? progress_->last->position.revision : 0;
        if (records != nullptr && source.finished() && records->send_more(last, last_event)) {
          retry_.working();
        } else if (records != nullptr && source.finished() && records->lacks_history()) {
          records_->owes_start = true;
          store_if_room();
          records->send_start();
        } else if (source.finished() && source.passed().revision >= last) {
          return;
        } else {
          rest(connection, records);
        }
      }
      if (is_time_to_store()) store_if_room();
    }
  }

  /// Sleeps until there is a new transaction, or something else to do.
  void rest(const Connection& connection, RecordSender* records) {
    connection.check_connected();
    if (records != nullptr && database_.clock().steady() >= next_look_) {
      records->look_at_stream();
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
  /// This one, and the others that replicate the database to the stream.
  std::vector<std::string> relays_;
  Instant next_store_;
  /// When an idle relay next looks for a promotion.
  Instant next_look_;
  bool lacks_room_ = false;
  /// Neither the stream nor the database knew of a relay.
  bool is_new_ = false;
  /// The place where records begin is being tried, and another --after would give a later one.
  bool may_begin_later_ = false;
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
