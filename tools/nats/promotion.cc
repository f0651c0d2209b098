#include "nats/promotion.h"

#include <fmt/format.h>
#include <wakedb/failover.h>
#include <wakedb/replica.h>

#include <random>
#include <vector>

#include "nats/pipeline.h"
#include "nats/record_stream.h"
#include "nats/relay_state.h"
#include "nats/replicator.h"
#include "nats/stream_settings.h"

namespace wakedb::nats {
namespace {

class Promoter {
 public:
  Promoter(const std::string& path, const PromoteOptions& options)
      : path_(path),
        options_(options),
        records_(records_address(options.address)),
        claims_(claim_subject(records_.prefix)),
        database_(Database::open(path, options.database)),
        retry_(options.supervision) {
    std::random_device random;
    token_ = fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
  }

  Promotion run() {
    if (!is_replica(database_)) {
      throw Error(ErrorCode::conflict,
                  fmt::format("{} is not a replica. A backup becomes one when \"wakedb follow\" "
                              "finds its history in the stream",
                              path_));
    }
    const RelayLocks relays(database_, options_.address.stream, options_.name);
    // This throws if the name belongs to another consumer.
    database_.write({}, [&](const WriteTxn& txn) {
      read_relay_state(txn, options_.name, options_.address.stream);
    });

    // A replica that cannot catch up must find that out before it stops the old primary.
    connected([this](const Connection& connection) { look(connection); });
    drain();
    connected([this](const Connection& connection) { claim(connection); });
    drain();
    store_epoch(relays.names());
    connected([this](const Connection& connection) {
      pad_claim(connection);
      check_claim_stands(connection);
    });
    wakedb::promote(database_);
    return {head_.revision, epoch_};
  }

 private:
  void connected(const std::function<void(const Connection&)>& step) {
    retry_.run([&] {
      step(Connection(records_, options_.supervision.stop));
      retry_.working();
    });
    check_not_stopped();
  }

  void check_not_stopped() const {
    if (!options_.supervision.stop.stop_requested()) return;
    throw Error(ErrorCode::timed_out, fmt::format("stopped before {} was promoted", path_));
  }

  void read_end(const Connection& connection, Sequence last) {
    tail_ = read_tail(connection, last);
    const std::optional<Message> whole = last_whole_record(connection, last);
    last_whole_ = whole ? std::optional(mark_of(*whole)->position) : std::nullopt;
  }

  void look(const Connection& connection) {
    const StreamInfo stream = connection.existing_stream();
    check_settings(records_.stream, connection.stream_info_json(), Content::records);
    const std::optional<Message> last_claim = connection.last_message_on(claims_);
    previous_claim_ = last_claim ? last_claim->sequence() : 0;
    seen_through_ = stream.last;
    read_end(connection, stream.last);
    if (options_.force) return;
    if (tail_.ends_with_claim || previous_claim_ > stream.last) {
      throw Error(ErrorCode::conflict,
                  fmt::format("another promotion has begun epoch {}, and has published nothing "
                              "yet. If it failed or its database is lost, give --force",
                              previous_claim_));
    }
    if (!last_whole_) {
      throw Error(
          ErrorCode::conflict,
          fmt::format("stream {} {}, so it cannot show that {} has every commit. To "
                      "promote it as it is, give --force",
                      records_.stream, tail_.record ? "has no whole record" : "is empty", path_));
    }
  }

  // The claim is compared only with other claims, so a busy old primary cannot keep it out.
  void claim(const Connection& connection) {
    std::optional<Message> last = connection.last_message_on(claims_);
    if (!last || last->sequence() == previous_claim_) {
      const std::string expected = std::to_string(last ? previous_claim_ : 0);
      send_and_await(connection, claims_, {{"Nats-Expected-Last-Subject-Sequence", expected}},
                     token_, 0);
      last = connection.last_message_on(claims_);
    }
    if (!last || last->sequence() <= previous_claim_)
      throw Outage("the start of the new epoch cannot be read back");
    if (last->data() != token_) yield_to(last->sequence());
    epoch_ = last->sequence();
    read_end(connection, epoch_);
    if (tail_.gone <= seen_through_ || options_.force) return;
    throw Error(
        ErrorCode::trimmed,
        fmt::format(
            "stream {} dropped records before {} had them. To promote it as it is, give --force",
            records_.stream, path_));
  }

  [[noreturn]] void yield_to(Sequence epoch) const {
    throw Error(
        ErrorCode::conflict,
        fmt::format("another promotion has begun epoch {}, so {} stays a replica", epoch, path_));
  }

  void pad_claim(const Connection& connection) const {
    const std::string subject = padding_subject(records_.prefix);
    for (Sequence at = connection.existing_stream().last; at < epoch_ + padding_messages; ++at)
      send_and_await(connection, subject, {}, {}, at);
  }

  /// A promotion that stalled after its claim may have been overtaken. If that happens after this
  /// look, the database is an old primary like any other, and its relay finds that out.
  void check_claim_stands(const Connection& connection) const {
    const Sequence epoch = read_tail(connection, connection.existing_stream().last).epoch;
    if (epoch > epoch_) {
      database_.write({}, [&](WriteTxn& txn) { txn.drop_consumer(options_.name); });
      yield_to(epoch);
    }
    if (connection.existing_stream().first <= epoch_) return;
    throw Error(ErrorCode::conflict,
                fmt::format("stream {} dropped the start of the new epoch before the promotion was "
                            "complete, so {} stays a replica: promote it again",
                            records_.stream, path_));
  }

  /// Brings the replica up to the last whole record of `tail_`.
  void drain() const {
    if (!tail_.record) return;
    const Position end = tail_.record->position;
    const bool is_whole = tail_.record->ends_item();
    const Revision wanted = is_whole || end.revision == 0 ? end.revision : end.revision - 1;
    if (database_.revision() < wanted) {
      follow(path_, {options_.address, wanted, options_.supervision, options_.database});
      check_not_stopped();
    }
    if (!is_replica(database_)) {
      throw Error(ErrorCode::conflict, fmt::format("{} was promoted meanwhile", path_));
    }
    if (!last_whole_ || has_position(database_, *last_whole_)) return;
    throw Error(ErrorCode::other_history,
                fmt::format("revision {} in stream {} belongs to another history than {}",
                            last_whole_->revision, records_.stream, path_));
  }

  /// The relay finds its place among the events in their stream. Until then all the log is kept.
  void store_epoch(const std::vector<std::string>& relays) {
    const std::string& stream = options_.address.stream;
    const Snapshot now = database_.snapshot();
    head_ = now.position();
    RecordState state{.epoch = epoch_, .sequence = epoch_ + padding_messages, .done = head_};
    // A primary that stepped down only in doubt goes on where it was, in both streams.
    const std::optional<RecordState> before = read_record_state(now, stream);
    if (before && before->superseded_by == unseen_epoch && has_position(database_, before->done)) {
      state.done = before->done;
      state.owes_start = before->owes_start;
    } else {
      database_.write({}, [&](WriteTxn& txn) { txn.drop_consumer(options_.name); });
    }
    const Position floor = database_.read_log(now.floor()).position();
    database_.write({}, [&](WriteTxn& txn) {
      if (!txn.consumer_position(options_.name)) txn.set_consumer_position(options_.name, floor);
      for (const std::string& name : relays) write_record_state(txn, name, stream, state);
    });
  }

  const std::string& path_;
  const PromoteOptions& options_;
  const Address records_;
  const std::string claims_;
  const Database database_;
  Retry retry_;
  /// Tells its own claim from another's, if the acknowledgement is lost.
  std::string token_;
  Sequence previous_claim_ = 0;
  Sequence seen_through_ = 0;
  Sequence epoch_ = 0;
  Tail tail_;
  std::optional<Position> last_whole_;
  Position head_;
};

}  // namespace

Promotion promote(const std::string& path, const PromoteOptions& options) {
  return Promoter(path, options).run();
}

}  // namespace wakedb::nats
