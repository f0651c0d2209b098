#include <fmt/format.h>
#include <wakedb/detail/ignored_tables.h>
#include <wakedb/subscription.h>

#include <algorithm>
#include <exception>
#include <limits>

#include "events/expiry_guard.h"
#include "events/filter.h"
#include "events/mapper.h"
#include "events/resumption.h"
#include "events/snapshot_batches.h"

namespace wakedb {
namespace detail {
namespace {

// How many transactions a poll passes over before it pays for a look at where the log ends.
constexpr int skips_before_horizon = 64;

/// One call's Wait, spread over its many reads. It reads the clock only if there is time to count.
class Patience {
 public:
  Patience(const Database& db, const Wait& wait, const Deadline* limit)
      : db_(db), wait_(wait), limit_(limit) {
    if (wait.timeout && !polling()) deadline_.emplace(db.clock(), wait);
  }

  bool over() const {
    if (limit_ != nullptr && limit_->over()) return true;
    return deadline_ ? deadline_->over() : wait_.stop.stop_requested();
  }

  std::optional<Transaction> read(LogReader& reader) const {
    return deadline_ ? reader.next(deadline_->rest()) : reader.next(wait_);
  }

  /// Whether to give up after a transaction that did not match. A poll reads all that was there
  /// when it began, but busy writers cannot keep it going for ever.
  bool over_after_skipping(Revision revision) {
    if (polling() && !horizon_ && ++skips_ == skips_before_horizon) horizon_ = db_.revision();
    return over() || (horizon_ && revision > *horizon_);
  }

 private:
  bool polling() const { return wait_.timeout && *wait_.timeout <= Duration::zero(); }

  const Database& db_;
  const Wait& wait_;
  const Deadline* limit_;
  std::optional<Deadline> deadline_;
  int skips_ = 0;
  std::optional<Revision> horizon_;
};

}  // namespace

/// A snapshot's rows, if they were asked for, and then the log from that snapshot's own position.
/// That one position is why there is no seam.
class Feed {
 public:
  Feed(Database db, const SubscribeOptions& options)
      : db_(std::move(db)),
        last_(options.to.value_or(std::numeric_limits<Revision>::max())),
        mapper_(Filter(options)) {
    refuse_unknown_names(options, db_.schema());
    const Start::Where& where = options.start.where_;
    if (const auto* revision = std::get_if<Revision>(&where)) {
      reader_ = db_.read_log(*revision);
    } else if (const auto* position = std::get_if<Position>(&where)) {
      reader_ = db_.read_log(*position);
    } else if (const auto* stored = std::get_if<Start::Stored>(&where)) {
      const Snapshot now = db_.snapshot();
      expiry_.excuse(now, now.note(stored->name, ignored_tables_note).value_or(""));
      reader_ = db_.read_log(stored->position);
    } else {
      start_may_move_ = true;
      begin_at(std::get<Start::Place>(where), options);
    }
    position_ = reader_->position();
    before_batch_ = position_;
  }

  MaybeBatch next(const Wait& wait, const Deadline* limit = nullptr) {
    if (failure_) std::rethrow_exception(failure_);
    try {
      Patience patience(db_, wait, limit);
      if (wait.stop.stop_requested()) return {};
      return in_snapshot() ? next_from_snapshot(patience) : next_from_log(patience);
    } catch (...) {
      // Going on would leave a gap where the failure was.
      failure_ = std::current_exception();
      throw;
    }
  }

  Position position() const { return in_snapshot() ? flip_unfinished(position_) : position_; }
  Position position_before_batch() const { return before_batch_; }
  bool in_snapshot() const { return snapshot_.has_value(); }
  bool finished() const { return !in_snapshot() && position_.revision >= last_; }
  int descriptor() { return reader_->descriptor(); }

  bool may_store(const Reader& txn) {
    // Subscribing again either moves the start or reports the trim.
    if (position_.revision < txn.floor()) return false;
    const std::optional<Error> loss =
        expiry_.find_loss(txn, mapper_.plan_for(txn.schema()), position_.revision, txn.revision());
    if (loss && !start_may_move_) throw Error(*loss);
    return !loss;
  }

  void note_ignored_tables(WriteTxn& txn, std::string_view name) {
    const EventPlan& plan = mapper_.plan_for(txn.schema());
    std::string note;
    for (const TableDef& table : plan.schema().tables()) {
      if (table.history && !plan.wants(table)) add_ignored_table(note, table.name);
    }
    if (txn.note(name, ignored_tables_note).value_or("") == note) return;
    if (note.empty()) {
      txn.erase_note(name, ignored_tables_note);
    } else {
      txn.set_note(name, ignored_tables_note, note);
    }
  }

 private:
  void begin_at(Start::Place place, const SubscribeOptions& options) {
    Snapshot snapshot = db_.snapshot();
    try {
      reader_ = place == Start::Place::floor ? db_.read_log(snapshot.floor())
                                             : db_.read_log(snapshot.position());
    } catch (const Error& error) {
      // The caller named no revision, so a trim since the snapshot only moves the start.
      if (error.code() != ErrorCode::trimmed || error.floor() <= snapshot.floor()) throw;
      return begin_at(place, options);
    }
    if (place == Start::Place::floor) expiry_.excuse(snapshot);
    if (place != Start::Place::snapshot) return;
    if (snapshot.revision() > last_) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("a subscription cannot end at revision {}: its snapshot is of {}",
                              last_, snapshot.revision()));
    }
    snapshot_.emplace(std::move(snapshot), Filter(options));
  }

  MaybeBatch next_from_snapshot(const Patience& patience) {
    do {
      if (MaybeBatch batch = snapshot_->advance()) {
        if (batch->ends_snapshot()) snapshot_.reset();
        return batch;
      }
    } while (!patience.over());
    return {};
  }

  MaybeBatch next_from_log(Patience& patience) {
    while (!finished()) {
      const std::optional<Transaction> transaction = patience.read(*reader_);
      if (!transaction) break;
      Position reached = transaction->position();
      // A stand-in for expired transactions may jump past the end. Any chain will do inside it.
      reached.revision = std::min(reached.revision, last_);
      if (transaction->has_expired_changes()) refuse_gap(*transaction, reached.revision);
      MaybeBatch batch = mapper_.map(*transaction);
      if (batch) before_batch_ = position_;
      position_ = reached;
      if (batch) return batch;
      if (patience.over_after_skipping(position_.revision)) break;
    }
    return {};
  }

  void refuse_gap(const Transaction& transaction, Revision to) {
    const EventPlan& plan = mapper_.plan_for(transaction.schema());
    const bool has_type = transaction.expired_transactions() == 0;
    if (has_type && plan.types_of(transaction.type()).none()) return;
    if (!expiry_.may_have_lost(plan, to)) return;
    const Snapshot now = db_.snapshot();
    if (start_may_move_) expiry_.excuse_unreached(now, position_.revision);
    if (const auto loss = expiry_.find_loss(now, plan, position_.revision, to)) throw Error(*loss);
  }

  Database db_;
  Revision last_;
  Mapper mapper_;
  ExpiryGuard expiry_;
  bool start_may_move_ = false;
  std::optional<LogReader> reader_;
  std::optional<SnapshotBatches> snapshot_;
  Position position_;
  Position before_batch_;
  std::exception_ptr failure_;
};

MaybeBatch Resumption::next(Subscription& feed, const Wait& wait, const Deadline* limit) {
  return feed.feed_->next(wait, limit);
}

bool Resumption::may_store(const Subscription& feed, const Reader& txn) {
  return feed.feed_->may_store(txn);
}

void Resumption::note_ignored_tables(const Subscription& feed, WriteTxn& txn,
                                     std::string_view name) {
  feed.feed_->note_ignored_tables(txn, name);
}

}  // namespace detail

Subscription::Subscription(std::unique_ptr<detail::Feed> feed) : feed_(std::move(feed)) {}
Subscription::Subscription(Subscription&&) noexcept = default;
Subscription& Subscription::operator=(Subscription&&) noexcept = default;
Subscription::~Subscription() = default;

MaybeBatch Subscription::next(const Wait& wait) { return feed_->next(wait); }
Position Subscription::position() const { return feed_->position(); }
Position Subscription::position_before_batch() const { return feed_->position_before_batch(); }
bool Subscription::in_snapshot() const { return feed_->in_snapshot(); }
bool Subscription::finished() const { return feed_->finished(); }
int Subscription::descriptor() { return feed_->descriptor(); }

Subscription subscribe(const Database& db, const SubscribeOptions& options) {
  return Subscription(std::make_unique<detail::Feed>(db, options));
}

}  // namespace wakedb
