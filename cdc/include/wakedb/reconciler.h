#pragma once

#include <wakedb/clock.h>
#include <wakedb/database.h>
#include <wakedb/event.h>
#include <wakedb/subscription.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace wakedb {

namespace detail {
class Runtime;
}

/// What came of one attempt at a key.
class Outcome {
 public:
  /// The key is as it should be, until another event names it.
  static Outcome done() { return Outcome(std::nullopt); }
  /// Try again after the backoff. Throwing an exception means the same.
  static Outcome retry(std::string reason) { return Outcome(std::move(reason)); }

  /// Empty if it is done.
  const std::optional<std::string>& failure() const { return failure_; }

 private:
  explicit Outcome(std::optional<std::string> failure) : failure_(std::move(failure)) {}

  std::optional<std::string> failure_;
};

/// The delay before a retry doubles with each failure in a row. New events do not shorten it.
struct Backoff {
  Duration first = std::chrono::milliseconds(10);
  Duration longest = std::chrono::minutes(1);

  Duration delay_after(std::uint64_t failures) const;
};

/// A key whose last attempt failed.
struct KeyFailure {
  std::string key;
  std::uint64_t attempts = 0;  ///< Failures in a row.
  std::string reason;
};

/// The functions run on the reconciler's own threads, and `keys` may run beside the other two.
struct ReconcilerOptions {
  using Keys = std::vector<std::string>;

  /// Required.
  std::string name = {};
  /// As for a subscription, which is always `complete`.
  std::vector<TopicFilter> topics = {};
  std::vector<std::string> namespaces = {};

  /// The keys that an event affects: by default, its own. An exception ends the reconciler.
  std::function<Keys(const Event&)> keys = {};
  /// Required. Reads the key's present state, which may be that its row is gone, and makes the
  /// world match. It may be called when nothing has changed, and never runs twice at once for one
  /// key.
  std::function<Outcome(const std::string& key)> reconcile = {};
  /// Told of each failed attempt. An exception ends the reconciler.
  std::function<void(const KeyFailure&)> on_failure = {};

  Backoff backoff = {};
};

/// Calls `reconcile` for the keys of every matching row, and then for those of every change. Events
/// that name a key which is already waiting add no work. It keeps its Database open.
///
/// Any thread may call it, except that its own functions may not wait for it or stop it, which
/// throws ErrorCode::misuse. If an error has ended it, the waits and stop() throw that error.
class Reconciler {
 public:
  /// Starts its threads. Throws as subscribe() does, and ErrorCode::invalid_argument for bad
  /// options.
  Reconciler(const Database& db, ReconcilerOptions options);
  Reconciler(Reconciler&&) noexcept;
  Reconciler& operator=(Reconciler&&) noexcept;
  /// Stops it, but cannot report an error: call stop() first.
  ~Reconciler();

  /// Sleeps until each key affected up to `revision` has since been reconciled with success. False
  /// if `wait` ends first, or the reconciler is stopped.
  bool wait_reconciled(Revision revision, const Wait& wait = {}) const;
  /// The same for every commit, including those that are made meanwhile, such as its own.
  bool wait_settled(const Wait& wait = {}) const;
  /// Sleeps until it is stopped or fails. False if `wait` ends first.
  bool wait_stopped(const Wait& wait = {}) const;

  /// In order of key.
  std::vector<KeyFailure> failures() const;

  /// Lets a running call finish, starts no other, and joins the threads. It may be called again.
  void stop();

 private:
  std::unique_ptr<detail::Runtime> runtime_;
};

}  // namespace wakedb
