#pragma once

#include <wakedb/clock.h>
#include <wakedb/database.h>
#include <wakedb/event.h>
#include <wakedb/subscription.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb {

namespace detail {
class NamedFeed;
class OpenWrite;
}  // namespace detail

struct ConsumerOptions {
  /// Required.
  std::string name = {};
  /// As for a subscription.
  std::vector<TopicFilter> topics = {};
  std::vector<std::string> namespaces = {};
  std::vector<std::string> types = {};
  /// Where a name that has no stored position begins.
  Start start = Start::floor();
  /// Begin at `start` even if a position is stored, and so skip or repeat events.
  bool reposition = false;
  /// As for a subscription.
  bool complete = false;
  std::optional<Revision> to = {};
};

/// A subscription whose position is stored in the database under a name, which keeps the log after
/// it from being trimmed or expiring. Only one instance of a name is open at a time, among all
/// processes.
///
///     auto counter = wakedb::Consumer::open(db, {.name = "counter"}).value();
///     while (counter.consume({}, [](WriteTxn& txn, const Batch& batch) { ... }, stop)) {}
///
/// One thread at a time may use it. It keeps its Database open.
class Consumer {
 public:
  /// Stands by until no other instance has the name, and is empty if `wait` ends first. A new name
  /// is stored before it returns. Throws as subscribe() does, for the stored position too;
  /// ErrorCode::trimmed for a Start::after() below the floor of a table that it wants; and conflict
  /// if the name is a reconciler's.
  static std::optional<Consumer> open(const Database& db, const ConsumerOptions& options,
                                      const Wait& wait = {});
  Consumer(Consumer&&) noexcept;
  Consumer& operator=(Consumer&&) noexcept;
  /// Stores what was acknowledged and gives up the name. A failure goes to Options::on_error; to
  /// have it thrown, call flush() first.
  ~Consumer();

  using BatchFunction = std::function<void(WriteTxn&, const Batch&)>;

  /// Exactly once: takes the next batch, and commits what `function` writes together with the
  /// position, which then goes with those rows into replicas and replays. If that throws, the next
  /// call gets the same batch. False if `wait` ends first, or if finished().
  ///
  /// While later transactions are waiting, it returns before the commit is durable. Snapshots of
  /// the same Database have it all the same, and flush() waits for it.
  bool consume(const TxnInfo& info, const BatchFunction& function, const Wait& wait = {});

  /// As Subscription::next(). The batch is then in hand until commit() or acknowledge(), and asking
  /// for another before that throws ErrorCode::misuse. The stored position passes transactions that
  /// do not match by itself.
  MaybeBatch next(const Wait& wait = {});
  /// Exactly once: as Database::write(), with the position of the batch in hand. If it throws, the
  /// batch is still in hand; but after ErrorCode::outcome_unknown the consumer must be opened anew.
  Commit commit(const TxnInfo& info, const Database::TxnFunction& function);
  /// The same for the C API, with a transaction that has begun on the consumer's Database.
  Commit commit(detail::OpenWrite& write);
  /// At least once: the batch in hand has been dealt with. It returns at once, and the position is
  /// stored within moments, in one write for many batches.
  void acknowledge();
  /// Returns once all that was acknowledged or consumed is stored. If storing has failed in the
  /// background, this and the calls above throw that error, and the consumer must be opened anew.
  void flush();

  /// The batch in hand is the first of a snapshot. A snapshot that was cut short begins again, so
  /// this is the time to clear what was built from its rows.
  bool starts_snapshot() const;
  /// Everything up to ConsumerOptions::to has been dealt with.
  bool finished() const;
  /// As Subscription::descriptor().
  int descriptor();

 private:
  explicit Consumer(std::unique_ptr<detail::NamedFeed> feed);

  std::unique_ptr<detail::NamedFeed> feed_;
};

/// A reconciler's key whose last attempt failed.
struct KeyFailure {
  /// Empty if it was ReconcilerOptions::existing that failed.
  std::string key;
  std::uint64_t attempts = 0;  ///< Failures in a row.
  std::string reason = {};
  /// Empty if the failure is terminal.
  std::optional<Time> retry_at = {};
  /// Waits for this revision, and for later ones, wait for this key.
  Revision since = 0;

  bool terminal() const { return !retry_at; }
};

/// What the database holds about a consumer or a reconciler.
struct ConsumerStatus {
  std::string name;
  Position position = {};
  /// How many revisions follow its position.
  std::uint64_t lag = 0;
  bool active = false;
  /// A trim has passed it.
  bool trimmed = false;
  /// It has not finished the snapshot that it began with.
  bool in_snapshot = false;
  bool is_reconciler = false;
  /// In order of key.
  std::vector<KeyFailure> failures = {};
  /// How many keys wait for a timed requeue.
  std::size_t requeued = 0;
};

// Any thread of any process may call these, and all but the last work on a read-only handle.

/// In order of name.
std::vector<ConsumerStatus> consumer_statuses(const Database& db);
std::optional<ConsumerStatus> consumer_status(const Database& db, std::string_view name);

/// Sleeps until `name` exists and has dealt with everything up to `revision`, with no key failing
/// that was affected by then. False if `wait` ends first. Throws ErrorCode::trimmed if a trim has
/// passed it short of that, and it is not running.
bool wait_for_consumer(const Database& db, std::string_view name, Revision revision,
                       const Wait& wait = {});

/// Forgets a consumer, which then holds no log back, and returns whether there was one. Throws
/// ErrorCode::busy if it is active.
bool drop_consumer(const Database& db, std::string_view name);

}  // namespace wakedb
