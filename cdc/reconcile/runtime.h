#pragma once

#include <wakedb/reconciler.h>

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "reconcile/work_queue.h"

namespace wakedb::detail {

/// The threads behind a Reconciler, whose calls these are:
///
///   subscription -> reader thread -> keys() -> WorkQueue -> worker thread -> reconcile()
///
/// The user's functions never run under the mutex.
class Runtime {
 public:
  Runtime(Database db, ReconcilerOptions options);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  bool wait_reconciled(Revision revision, const Wait& wait);
  bool wait_settled(const Wait& wait);
  bool wait_stopped(const Wait& wait);
  std::vector<KeyFailure> failures();
  void stop();

 private:
  /// Runs `loop` on a new thread. An exception that leaves it ends the reconciler.
  void start(std::function<void()> loop);
  void end(std::exception_ptr error);
  void join();

  void read_events(Subscription& feed);
  ReconcilerOptions::Keys keys_of(const Batch& batch) const;

  void work();
  /// Sleeps until a key is ready. Null once a stop is requested.
  const std::string* take_key();
  Outcome attempt(const std::string& key) const;

  /// Sleeps until `condition`, which runs under the mutex, holds.
  bool wait_for(const std::function<bool()>& condition, const Wait& wait);
  void refuse_own_thread() const;

  const Database db_;
  const Clock& clock_;
  const ReconcilerOptions options_;
  std::stop_source stop_;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable_any progressed_;
  WorkQueue queue_;
  /// The keys of every revision up to this have been queued. Empty until the snapshot is read.
  std::optional<Revision> read_through_;
  std::exception_ptr error_;

  std::mutex join_mutex_;
  std::vector<std::thread> threads_;
};

}  // namespace wakedb::detail
