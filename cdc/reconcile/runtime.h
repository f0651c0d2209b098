#pragma once

#include <wakedb/detail/own_writes.h>
#include <wakedb/reconciler.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <unordered_set>
#include <vector>

#include "events/bookkeeper.h"
#include "events/filter.h"
#include "reconcile/work_board.h"

namespace wakedb::detail {

/// The threads behind a Reconciler:
///
///   the log ----> reader ---+                 +--> workers ----> reconcile(), existing()
///                           +--> WorkBoard ---+
///   snapshots --> sweeper --+                 +--> bookkeeper -> position and notes
///
/// The reader stands by for the name, starts the sweeper and the workers, and outlasts them.
class Runtime {
 public:
  Runtime(Database db, ReconcilerOptions options);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  WorkBoard& board() { return board_; }
  /// The same, for a caller that will sleep on it. Throws ErrorCode::misuse on its own threads,
  /// and on one that they may be waiting for because it is in a write.
  WorkBoard& board_to_wait_on();
  bool wait_attempted(Tolerated tolerated, const Wait& wait);
  void stop();

 private:
  using Keys = ReconcilerOptions::Keys;

  /// Runs part of the reconciler. An exception that leaves it ends the whole.
  void guarded(const std::function<void()>& part) noexcept;
  void join();

  /// Takes the name, and resumes from what it has stored. False if `wait` ends first.
  bool activate(const Wait& wait);
  /// Opens the feed after a stored position. False if that is trimmed.
  bool resume(Position position);
  Subscription subscribe_at(Start start) const;
  void lead();
  /// Waits out a full disk or a busy writer, unless the reconciler has ended.
  void keep_trying(const std::function<void()>& writing);
  void store();
  void write(const WorkBoard::Unstored& unstored);

  void read_events();
  /// Queues the keys of some transactions. False if it has come to the end of the log.
  bool read_some_events();
  void sweep();
  bool leads_to_keys(const Event& event) const;
  Keys keys_of(const Batch& batch);

  void work();
  Outcome attempt(const std::string& key, const std::stop_token& ended);
  void tell_of(const KeyFailure& failure) const;
  void list_orphans();

  const Database db_;
  const ReconcilerOptions options_;
  const NameSet types_;
  /// Null with `wake_on_own_writes`.
  const std::shared_ptr<OwnWrites> own_writes_;
  /// Ends its threads' waits for the writer lock, when the thread that joins them holds that.
  std::stop_source abandoned_;
  Bookkeeper bookkeeper_;
  WorkBoard board_;

  std::optional<ConsumerLock> lock_;
  std::optional<Subscription> feed_;
  /// For the resync of a start. Taking it with the feed keeps the two from overlapping.
  std::optional<Subscription> first_rows_;
  /// The records that it has found or written, by which it notices one that forget() has erased.
  std::set<Slot> stored_slots_;

  std::mutex keys_mutex_;  // Keeps the reader and the sweeper from calling `keys` at once.
  std::mutex swept_mutex_;
  /// What the last resync has queued, which `existing` need not queue again.
  std::unordered_set<std::string> swept_;

  std::mutex join_mutex_;
  std::thread reader_;
};

}  // namespace wakedb::detail
