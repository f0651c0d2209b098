#include <fmt/format.h>
#include <wakedb/consumer.h>
#include <wakedb/detail/open_write.h>
#include <wakedb/detail/services.h>

#include <exception>
#include <mutex>
#include <utility>

#include "events/bookkeeper.h"
#include "events/consumer_notes.h"
#include "events/resumption.h"

namespace wakedb {
namespace detail {
namespace {

Bookmark bookmark_of(const Subscription& feed) {
  if (feed.in_snapshot()) return {flip_unfinished(feed.position()), true};
  return {feed.position(), false};
}

/// Subscribes where the name left off, or else at the start, which it stores.
Subscription resume(const Database& db, const ConsumerOptions& options) {
  // Only a writer is sure to see the last commit of an instance that died before it was synced.
  std::optional<Bookmark> stored;
  db.write({}, [&](const WriteTxn& txn) {
    check_kind(txn, options.name, ConsumerKind::plain);
    if (!options.reposition) stored = read_bookmark(txn, options.name);
  });
  SubscribeOptions wanted{options.topics, options.namespaces, options.types,
                          options.start,  options.complete,   options.to};
  if (stored) {
    wanted.start =
        stored->in_snapshot ? Start::snapshot() : Resumption::after(options.name, stored->position);
  }
  while (true) {
    Subscription feed = subscribe(db, wanted);
    bool held = false;
    db.write({}, [&](WriteTxn& txn) {
      held = Resumption::may_store(feed, txn);
      if (!held) return;
      write_bookmark(txn, options.name, bookmark_of(feed));
      Resumption::note_ignored_tables(feed, txn, options.name);
    });
    if (held) return feed;
  }
}

}  // namespace

/// What stands behind a Consumer, whose calls these are.
class NamedFeed {
 public:
  NamedFeed(Database db, const ConsumerOptions& options, ConsumerLock lock)
      : db_(std::move(db)),
        clock_(db_.clock()),
        name_(options.name),
        last_wanted_(options.to.value_or(UINT64_MAX)),
        lock_(std::move(lock)),
        feed_(resume(db_, options)),
        starts_snapshot_(feed_.in_snapshot()),
        handled_(bookmark()),
        stored_(handled_),
        bookkeeper_(clock_, [this] { try_to_store(true); }) {}

  ~NamedFeed() {
    // The bookkeeper may be waiting for this very thread.
    if (is_in_own_write(db_)) bookkeeper_.interrupt();
    bookkeeper_.stop();
    if (handled_ != stored_ && !handled_.in_snapshot) try_to_store(false);
    try {
      if (unsettled_) unsettled_->wait();
    } catch (const std::exception& error) {
      report_error(db_, BackgroundTask::consumer, name_, error);
    }
  }

  bool consume(const TxnInfo& info, const Consumer::BatchFunction& function, const Wait& wait) {
    const MaybeBatch batch = in_hand_ ? in_hand_ : next(wait);
    if (!batch) return false;
    const Database::TxnFunction handle = [&](WriteTxn& txn) { function(txn, *batch); };
    // A power cut may take such a commit back, but only together with its position.
    const auto pipeline = [&](const Database::TxnFunction& all) {
      unsettled_ = write_ahead_of_readers(db_, info, all);
    };
    if (is_behind(*batch)) {
      commit_by(pipeline, handle);
    } else {
      commit(info, handle);
    }
    return true;
  }

  // It polls and then sleeps apart, so that transactions which do not match move the position too.
  MaybeBatch next(const Wait& wait) {
    check_usable();
    if (in_hand_) refuse("must commit or acknowledge its batch before it takes another");
    const Deadline deadline(db_.clock(), wait);
    const Wait poll(Duration::zero(), wait.stop);
    // Wait::none() reads all that was committed, however long that takes.
    const Deadline* limit = wait.timeout > Duration::zero() ? &deadline : nullptr;
    while (true) {
      in_hand_ = Resumption::next(feed_, poll, limit);
      if (in_hand_) {
        if (!in_hand_->is_snapshot()) advance({feed_.position_before_batch()});
        return in_hand_;
      }
      advance(bookmark());
      // The consumer's own commits may have events for it.
      if (settle()) continue;
      if (feed_.finished() || deadline.over()) return {};
      db_.wait_past(feed_.position().revision, deadline.rest());
    }
  }

  Commit commit(const TxnInfo& info, const Database::TxnFunction& function) {
    Commit commit;
    commit_by([&](const Database::TxnFunction& all) { commit = db_.write(info, all); }, function);
    unsettled_.reset();
    return commit;
  }

  Commit commit(OpenWrite& write) {
    Commit commit;
    const auto finish = [&](const Database::TxnFunction& position) {
      position(write.txn());
      commit = write.commit();
    };
    commit_by(finish, [](WriteTxn&) {});
    unsettled_.reset();
    return commit;
  }

  void acknowledge() {
    check_in_hand();
    put_down();
    advance(bookmark());
  }

  void flush() {
    check_usable();
    store();
  }

  bool starts_snapshot() const { return in_hand_ && starts_snapshot_; }
  bool finished() const { return !in_hand_ && feed_.finished(); }
  int descriptor() { return feed_.descriptor(); }

 private:
  Bookmark bookmark() const { return bookmark_of(feed_); }

  /// Whether later transactions were already waiting when the consumer last looked. It looks again
  /// only once it is past those, since by then its own commits have raised the revision.
  bool is_behind(const Batch& batch) {
    if (batch.is_snapshot()) return false;
    if (batch.revision() > backlog_end_) backlog_end_ = std::min(db_.revision(), last_wanted_);
    return batch.revision() < backlog_end_;
  }

  /// False if there was nothing to wait for.
  bool settle() {
    if (!unsettled_) return false;
    unless_outcome_unknown([&] { std::exchange(unsettled_, std::nullopt)->wait(); });
    return true;
  }

  /// Has `write` commit `function` together with the position of the batch in hand.
  template <typename Write>
  void commit_by(const Write& write, const Database::TxnFunction& function) {
    check_in_hand();
    unless_outcome_unknown([&] {
      write([&](WriteTxn& txn) {
        function(txn);
        write_bookmark(txn, name_, bookmark());
      });
    });
    put_down();
    const std::lock_guard lock(mutex_);
    stored_ = handled_ = bookmark();
  }

  template <typename Write>
  void unless_outcome_unknown(const Write& write) {
    try {
      write();
    } catch (const Error& error) {
      // Only the stored position can tell whether to repeat a batch.
      if (error.code() == ErrorCode::outcome_unknown) fail(std::current_exception());
      throw;
    }
  }

  void put_down() {
    in_hand_.reset();
    starts_snapshot_ = false;
  }

  void advance(const Bookmark& to) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(handled_, to) != to) bookkeeper_.request();
  }

  void store() {
    Bookmark storing;
    db_.write({}, [&](WriteTxn& txn) {
      const std::lock_guard lock(mutex_);
      storing = handled_;
      // A commit() may have stored more just now. And reading is what reports a trim.
      const Revision stored = txn.consumer_position(name_).value_or(Position()).revision;
      const Revision handled = handled_.position.revision;
      if (!handled_.in_snapshot && handled >= stored && handled >= txn.floor()) {
        write_bookmark(txn, name_, handled_);
      }
    });
    const std::lock_guard lock(mutex_);
    if (handled_ == storing) stored_ = storing;
  }

  /// A busy writer does not end the consumer as long as there is a later chance, and is reported
  /// only once it has been in the way for a while.
  void try_to_store(bool may_try_again) noexcept {
    try {
      store();
      held_up_since_.reset();
    } catch (const std::exception& error) {
      const auto* ours = dynamic_cast<const Error*>(&error);
      if (may_try_again && ours != nullptr && ours->code() == ErrorCode::timed_out) {
        bookkeeper_.request();
        const Instant now = clock_.steady();
        if (!held_up_since_) held_up_since_ = now;
        if (now - *held_up_since_ < std::chrono::seconds(2)) return;
      } else {
        fail(std::current_exception());
      }
      report_error(db_, BackgroundTask::consumer, name_, error);
    }
  }

  void fail(std::exception_ptr error) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::move(error);
  }

  void check_usable() {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
  }

  void check_in_hand() {
    check_usable();
    if (!in_hand_) refuse("has no batch to commit or acknowledge");
  }

  [[noreturn]] void refuse(std::string_view mistake) const {
    throw Error(ErrorCode::misuse, fmt::format("consumer \"{}\" {}", name_, mistake));
  }

  const Database db_;
  const Clock& clock_;
  const std::string name_;
  const Revision last_wanted_;
  const ConsumerLock lock_;
  Subscription feed_;
  MaybeBatch in_hand_;
  bool starts_snapshot_;
  Revision backlog_end_ = 0;
  std::optional<PendingCommit> unsettled_;
  std::optional<Instant> held_up_since_;

  std::mutex mutex_;  // For the next three, which the bookkeeper shares.
  Bookmark handled_;
  Bookmark stored_;
  std::exception_ptr failure_;
  Bookkeeper bookkeeper_;
};

}  // namespace detail

std::optional<Consumer> Consumer::open(const Database& db, const ConsumerOptions& options,
                                       const Wait& wait) {
  // A mistake in the lists must show now, and not on the day that a standby takes over.
  subscribe(db,
            {options.topics, options.namespaces, options.types, Start::now(), options.complete});
  std::optional<ConsumerLock> lock = db.lock_consumer(options.name, wait);
  if (!lock) return std::nullopt;
  return Consumer(std::make_unique<detail::NamedFeed>(db, options, std::move(*lock)));
}

Consumer::Consumer(std::unique_ptr<detail::NamedFeed> feed) : feed_(std::move(feed)) {}
Consumer::Consumer(Consumer&&) noexcept = default;
Consumer& Consumer::operator=(Consumer&&) noexcept = default;
Consumer::~Consumer() = default;

bool Consumer::consume(const TxnInfo& info, const BatchFunction& function, const Wait& wait) {
  return feed_->consume(info, function, wait);
}

Commit Consumer::commit(const TxnInfo& info, const Database::TxnFunction& function) {
  return feed_->commit(info, function);
}

Commit Consumer::commit(detail::OpenWrite& write) { return feed_->commit(write); }

MaybeBatch Consumer::next(const Wait& wait) { return feed_->next(wait); }
void Consumer::acknowledge() { feed_->acknowledge(); }
void Consumer::flush() { feed_->flush(); }
bool Consumer::starts_snapshot() const { return feed_->starts_snapshot(); }
bool Consumer::finished() const { return feed_->finished(); }
int Consumer::descriptor() { return feed_->descriptor(); }

}  // namespace wakedb
