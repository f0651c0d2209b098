#include "nats/replicator.h"

#include <fmt/format.h>
#include <wakedb/admin.h>
#include <wakedb/detail/threads.h>
#include <wakedb/limits.h>
#include <wakedb/replica.h>

#include <algorithm>
#include <utility>

#include "nats/mark.h"
#include "nats/record_reader.h"
#include "nats/record_stream.h"
#include "nats/relay_state.h"
#include "nats/stream_settings.h"
#include "nats/subjects.h"

namespace wakedb::nats {
namespace {

/// One server of a cluster can lack messages that the others have, and each new consumer is placed
/// on any of them. So a gap is believed only after this many more looks.
constexpr int looks_at_a_gap = 10;

/// The replica's own revision is all of a follower's state.
class Replicator {
 public:
  Replicator(const std::string& path, const FollowOptions& options)
      : path_(path),
        options_(options),
        records_(records_address(options.address)),
        retry_(options.supervision) {
    try {
      database_ = Database::open(path, {.read_only = true});
      wanted_ = database_->revision() + 1;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::not_a_database) throw;
    }
  }

  std::optional<Revision> run() {
    retry_.run([this] { session(); });
    if (!database_) return std::nullopt;
    if (adopted_) database_->sync();
    return database_->revision();
  }

 private:
  bool finished() const {
    return adopted_ && ((options_.to && wanted_ > *options_.to) || !is_replica(*database_));
  }

  /// A relay makes the stream of records before it publishes its first event.
  void check_relay_replicates(const Connection& connection) const {
    if (has_seen_stream_ || connection.stream_info()) return;
    const auto events = Connection(options_.address, options_.supervision.stop).stream_info();
    if (!events || events->last == 0) return;
    detail::pause(time_before_second_look, options_.supervision.stop);
    if (connection.stream_info()) return;
    throw Error(ErrorCode::trimmed,
                fmt::format("stream {} has events, but there is no stream {}: its relay must be of "
                            "this release, and run with --replicate",
                            options_.address.stream, records_.stream));
  }

  void session() {
    const Connection connection(records_, options_.supervision.stop);
    check_relay_replicates(connection);
    const StreamInfo stream = connection.existing_stream();
    has_seen_stream_ = true;
    is_replicated_ = stream.replicas > 1;
    check_settings(records_.stream, connection.stream_info_json(), Content::records);
    check_end(connection);
    // The last record that it has is read again, to see that the histories agree.
    RecordReader reader(connection, stream, std::max<Revision>(wanted_, 1) - 1);
    const std::stop_token& stop = options_.supervision.stop;
    std::optional<Sequence> behind_at;
    while (!finished() && !stop.stop_requested()) {
      if (const std::optional<Message> message = reader.next(stop)) {
        check_is_not_sender(*message);
        for (const RecordPart& part : parts_of(*message)) {
          if (!finished()) take(part);
        }
      } else if (!stop.stop_requested()) {
        // If the last message was lost on its way, no later one will show that.
        const bool behind = check_end(connection) > reader.sequence();
        if (behind && behind_at == reader.sequence()) throw Outage("the stream stopped sending");
        behind_at = behind ? std::optional(reader.sequence()) : std::nullopt;
        if (database_ && !behind && is_replica(*database_)) adopt();
        if (database_ && !behind && !adopted_) report_waiting();
      }
      retry_.working();
    }
  }

  /// Checks that the stream's end can be reached from here. Returns the last record's sequence if
  /// that is still to be taken, and otherwise 0.
  Sequence check_end(const Connection& connection) {
    const std::optional<Message> last = connection.last_message_on(record_subject(records_.prefix));
    const std::optional<Mark> mark = last ? mark_of(*last) : std::nullopt;
    if (!mark) return 0;
    if (mark->position.revision >= wanted_) return last->sequence();
    if (mark->ends_item()) check_agrees(mark->position);
    return 0;
  }

  /// A start agrees with the primary that sent it as well as with that one's backups.
  void check_is_not_sender(const Message& message) const {
    const std::string_view sender = message.header(sender_header);
    if (sender.empty() || !database_ || adopted_ || is_replica(*database_)) return;
    if (sender != sender_id(*database_)) return;
    throw Error(ErrorCode::conflict,
                fmt::format("{} is the primary that began stream {}, or a copy of its files: give "
                            "follow a \"wakedb backup\" of it. If a replica was promoted, run "
                            "\"wakedb rejoin\" on it first",
                            path_, records_.stream));
  }

  void check_agrees(Position position) {
    if (adopted_ && position.revision > database_->revision()) database_->sync();
    try {
      database_->read_log(position);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::other_history) refuse_history(position.revision);
      if (error.code() != ErrorCode::trimmed) throw;
    }
  }

  /// A database is left as it was until the stream has had its chance to show a mistake.
  void adopt() {
    if (adopted_) return;
    const bool is_copy = !is_replica(*database_);
    // A database in an older format is upgraded only while no other handle has it open.
    database_.reset();
    if (is_copy) make_replica(path_, options_.database);
    database_ = Database::open(path_, options_.database);
    adopted_ = true;
    if (has_reported_waiting_) options_.supervision.report(path_ + " is now a replica");
    if (is_copy) report_consumers();
    // The next record would complete an erasure that was interrupted, but none may come for long.
    const bool ends_with_erasure = database_->snapshot().last_erasure() == database_->revision();
    if (ends_with_erasure && database_->stats().unfinished_erasure) pack(*database_);
  }

  void report_waiting() {
    if (std::exchange(has_reported_waiting_, true)) return;
    options_.supervision.report(
        fmt::format("{} is not a replica yet, and must not be written to: waiting for stream {} to "
                    "show that revision {} is of its history. Is the primary's relay running?",
                    path_, records_.stream, wanted_ - 1));
  }

  void report_consumers() const {
    for (const ConsumerPosition& consumer : database_->snapshot().consumers()) {
      options_.supervision.report(
          fmt::format("consumer '{}' came with the copy, and holds its log back until it runs "
                      "here or is dropped",
                      consumer.name));
    }
  }

  void take(const RecordPart& part) {
    const Mark& mark = part.mark;
    const Revision revision = mark.position.revision;
    if (revision < wanted_) {
      // A record that a promotion cut short is no part of the history.
      if (!mark.ends_item()) return;
      check_agrees(mark.position);
      if (revision + 1 == wanted_) adopt();
      return;
    }
    if (mark.is_start()) refuse_gap(revision + 1);
    if (mark.offset == 0) record_.clear();
    if (revision > wanted_ || mark.offset != record_.size()) refuse_gap(revision);
    if (mark.size > limits::transaction_bytes) refuse_damage();
    record_ += part.data;
    if (!mark.ends_item()) return;
    if (chain_of(record_) != mark.position.chain) refuse_damage();
    try {
      apply(std::exchange(record_, {}));
    } catch (const Error& error) {
      if (error.code() == ErrorCode::unsupported_format) refuse_format(error);
      throw;
    }
  }

  void apply(const std::string& record) {
    if (!database_) {
      database_ = create_replica(path_, record);
      adopted_ = true;
    } else {
      if (!adopted_) check_continues(record);
      adopt();
      if (finished()) return;
      append(record);
    }
    ++wanted_;
    gaps_seen_ = 0;
  }

  /// For a stream that begins just after the database ends, and so has no revision to compare.
  void check_continues(const std::string& record) const {
    const std::optional<std::uint64_t> previous = previous_chain_of(record);
    if (!previous) refuse_damage();
    if (*previous != database_->read_log(wanted_ - 1).position().chain) refuse_history(wanted_);
  }

  void append(std::string_view record) const {
    try {
      append_record(*database_, record);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::other_history) refuse_history(wanted_);
      // A follower that was killed may have logged more than it had made visible.
      if (error.code() != ErrorCode::already_exists) throw;
    }
  }

  [[noreturn]] void refuse_history(Revision revision) const {
    std::string text = fmt::format("revision {} in stream {} belongs to another history than {}",
                                   revision, records_.stream, path_);
    if (database_ && !replicating_relays(database_->snapshot(), options_.address.stream).empty())
      text += ". If it was the primary before a promotion, run \"wakedb rejoin\" on it first";
    throw Error(ErrorCode::other_history, text);
  }

  [[noreturn]] void refuse_gap(Revision found) {
    if (is_replicated_ && gaps_seen_++ < looks_at_a_gap) {
      throw Outage(fmt::format("the server that was read lacks revision {}", wanted_));
    }
    throw Error(
        ErrorCode::trimmed,
        fmt::format("stream {} has a gap: revision {} is needed, and it goes on {} {}. Start "
                    "from a new backup of the primary",
                    records_.stream, wanted_, found == wanted_ ? "in the middle of" : "with",
                    found));
  }

  [[noreturn]] void refuse_format(const Error& error) const {
    throw Error(error.code(),
                fmt::format("a newer wakedb wrote revision {} in stream {}: {}. Upgrade this one, "
                            "and follow again",
                            wanted_, records_.stream, error.what()));
  }

  [[noreturn]] void refuse_damage() const {
    throw Error(ErrorCode::damaged, fmt::format("the record of revision {} in stream {} is damaged",
                                                wanted_, records_.stream));
  }

  const std::string& path_;
  const FollowOptions& options_;
  const Address records_;
  Retry retry_;
  bool has_seen_stream_ = false;
  bool is_replicated_ = false;
  bool has_reported_waiting_ = false;
  int gaps_seen_ = 0;
  std::optional<Database> database_;
  /// The database is a replica, and is open for writing.
  bool adopted_ = false;
  Revision wanted_ = 0;
  /// The pieces of that revision so far.
  std::string record_;
};

}  // namespace

std::optional<Revision> follow(const std::string& path, const FollowOptions& options) {
  return Replicator(path, options).run();
}

}  // namespace wakedb::nats
