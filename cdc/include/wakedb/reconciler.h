#pragma once

#include <wakedb/clock.h>
#include <wakedb/consumer.h>
#include <wakedb/database.h>
#include <wakedb/event.h>
#include <wakedb/subscription.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wakedb {

namespace detail {
class OwnWrites;
class Runtime;
}  // namespace detail

/// One call of a reconciler's function. It may be copied, and used from any thread.
struct Attempt {
  /// Database::write() with the reconciler as the actor, so that it is not woken by its own write.
  Commit write(TxnInfo info, const Database::TxnFunction& function) const;

  /// Lets a function take the key alone.
  operator const std::string&() const { return key; }

  Database db;
  /// The reconciler's.
  OwnedText name;
  std::string key;
  /// Requested when the reconciler ends. A slow call should then return Outcome::retry().
  std::stop_token stop;

  // These are for write() alone.
  std::shared_ptr<detail::OwnWrites> own_writes = {};
  std::stop_token abandoned = {};
};

/// What came of one attempt at a key. It replaces what earlier attempts asked for.
class Outcome {
 public:
  enum class Kind { done, requeue, retry, terminal, fatal };

  /// The key is as it should be, until another event names it.
  static Outcome done() { return {Kind::done, std::nullopt}; }
  /// A success, with another call after `delay`, or sooner if an event names the key. It survives a
  /// restart, though the call may then come early.
  static Outcome requeue_after(Duration delay) { return {Kind::requeue, std::nullopt, delay}; }
  /// Try again after the backoff. Throwing an exception means the same.
  static Outcome retry(std::string reason) { return {Kind::retry, std::move(reason)}; }
  /// A failure that retrying cannot mend. The key stays failing, and is not tried again until an
  /// event or the owner names it.
  static Outcome terminal(std::string reason) { return {Kind::terminal, std::move(reason)}; }
  /// Ends the reconciler. Its owner gets ErrorCode::fatal_outcome, and the key is left to the
  /// next instance.
  static Outcome fatal(std::string reason) { return {Kind::fatal, std::move(reason)}; }

  Kind kind() const { return kind_; }
  /// Empty after a success.
  const std::optional<std::string>& failure() const { return failure_; }
  Duration delay() const { return delay_; }

 private:
  Outcome(Kind kind, std::optional<std::string> failure, Duration delay = {})
      : kind_(kind), failure_(std::move(failure)), delay_(delay) {}

  Kind kind_;
  std::optional<std::string> failure_;
  Duration delay_;
};

/// The delay before a retry doubles with each failure in a row. New events do not shorten it.
struct Backoff {
  Duration first = std::chrono::milliseconds(10);
  Duration longest = std::chrono::minutes(1);
  /// Each delay is cut by a random share of itself, up to this, so that retries spread out.
  double jitter = 0.25;

  /// `chance`, from 0 to 1, is how much of the jitter to apply.
  Duration delay_after(std::uint64_t failures, double chance = 0) const;
};

/// Up to `burst` calls at once, and `per_second` in the long run.
struct RateLimit {
  double per_second = 0;
  std::uint32_t burst = 1;
};

/// The functions run on the reconciler's own threads, beside one another. Only `reconcile` and
/// `on_failure` run beside themselves, and only with several workers.
struct ReconcilerOptions {
  using Keys = std::vector<std::string>;

  /// Required. It is a consumer's name, and the actor to give the reconciler's own writes.
  std::string name = {};
  /// As for a subscription, which is always `complete`.
  std::vector<TopicFilter> topics = {};
  std::vector<std::string> namespaces = {};

  /// The keys that an event affects: by default, its key() and its previous_key(). For a primary
  /// key of several parts, use key_to_json() here and key_from_json() in `reconcile`. It is also
  /// given each row of a snapshot, at a resync. An exception ends the reconciler.
  std::function<Keys(const Event&)> keys = {};
  /// Required. Reads the key's present state, which may be that its row is gone, and makes the
  /// world match. It may be called when nothing has changed, and never runs twice at once for one
  /// key. It may take a `const std::string& key` instead.
  std::function<Outcome(const Attempt&)> reconcile = {};
  /// Told of each failed attempt, in place of the database's Options::on_error. An exception ends
  /// the reconciler.
  std::function<void(const KeyFailure&)> on_failure = {};

  Backoff backoff = {};
  unsigned workers = 1;
  /// Limits the calls for keys that are not failing. By default there is no limit.
  std::optional<RateLimit> rate_limit = {};
  /// Limits retries. They have this budget of their own, so that they cannot use up the other.
  std::optional<RateLimit> retry_limit = {};

  /// How often to resync: to reconcile the keys of every matching row, `start_keys` and `existing`.
  /// There is always a resync when the name is new, its topics, namespaces or types have changed,
  /// or events that it had yet to read were trimmed, have expired or were erased.
  std::optional<Duration> resync = {};
  /// Lists the keys that exist in the outside world, so that a resync reaches those whose rows are
  /// gone. It runs on a worker. If it throws, it is retried like a key.
  std::function<Keys()> existing = {};
  /// Reconciled at every start and every resync, whether or not a row leads to them.
  Keys start_keys = {};
  /// Resync at every start, and try failing keys at once too.
  bool resync_on_start = false;

  /// By default, this instance's own transactions lead to no keys. They are those made with
  /// Attempt::write(), or by `reconcile` on its own thread with `name` as the actor.
  bool wake_on_own_writes = false;
  /// If false, it neither takes the name nor reads or stores anything under it, and starts with a
  /// resync. It then works on a read-only handle.
  bool durable = true;
  /// If another instance has the name, wait to take over. If false, throw ErrorCode::busy.
  bool stand_by = true;
  /// Reading pauses while about this many keys are waiting for a worker.
  std::size_t max_queued = 100'000;
  /// Only events of these types lead to keys, and deletes of any type. A message type that has no
  /// `event` goes by its own name. A resync takes every row of the topics, whatever wrote it.
  std::vector<std::string> types = {};
};

/// Calls `reconcile` for the keys of every matching row, and then for those of every change. Events
/// that name a key which is already waiting add no work. Its position, failing keys and timed
/// requeues are stored under its name, so that a restart or a kill loses no key. It keeps its
/// Database open.
///
/// Any thread may call it, except that its own functions, and a function that is writing to its
/// database, may not wait for it or stop it: that throws ErrorCode::misuse. An error that ends it
/// goes to the database's Options::on_error, and the waits and stop() then throw it.
class Reconciler {
 public:
  /// Starts its threads. Throws as subscribe() does, ErrorCode::invalid_argument for bad options,
  /// and conflict if the name is a plain consumer's.
  Reconciler(const Database& db, ReconcilerOptions options);
  Reconciler(Reconciler&&) noexcept;
  Reconciler& operator=(Reconciler&&) noexcept;
  /// Stops it. Inside a write it stores nothing more, so the next instance may repeat some calls.
  ~Reconciler();

  /// Asks for a call as an event would, except that the request is not stored. It never blocks.
  void enqueue(std::string key) const;
  /// Asks for a resync now, which also tries terminal keys again. It never blocks.
  void resync() const;

  /// Sleeps until each key affected up to `revision` has since been reconciled with success. False
  /// if `wait` ends first, or the reconciler is stopped.
  bool wait_reconciled(Revision revision, const Wait& wait = {}) const;
  /// Sleeps until every commit is read, including those made meanwhile, every key that is due has
  /// had an attempt, and that is stored. Requeues and retries that come due after the call do not
  /// count: see failures().
  bool wait_attempted(const Wait& wait = {}) const;
  /// The same, and until no key awaits a retry: each has succeeded, or failed for good with
  /// Outcome::terminal(). failures() then lists the latter.
  bool wait_finished(const Wait& wait = {}) const;
  /// The same, and until no key is failing, not even for good.
  bool wait_settled(const Wait& wait = {}) const;
  /// Sleeps until each key affected up to `revision`, or due at the call, has had an attempt. Later
  /// commits cannot put that off, and it does not wait for storing, which stop() does.
  bool wait_attempted_through(Revision revision, const Wait& wait = {}) const;
  /// Sleeps until it is stopped or fails. False if `wait` ends first.
  bool wait_stopped(const Wait& wait = {}) const;

  /// It is neither standing by nor stopped.
  bool active() const;
  /// In order of key.
  std::vector<KeyFailure> failures() const;

  /// Lets running calls finish, starts no other, stores its state and gives up the name. It may be
  /// called again.
  void stop();

 private:
  std::unique_ptr<detail::Runtime> runtime_;
};

}  // namespace wakedb
