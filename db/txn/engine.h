#pragma once

#include <wakedb/options.h>
#include <wakedb/stats.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "log/log_writer.h"
#include "os/fork_guard.h"
#include "os/secrecy.h"
#include "txn/file_releaser.h"
#include "txn/fold_scheduler.h"
#include "txn/follower.h"

namespace wakedb::detail {

/// Throws ErrorCode::invalid_argument for a value out of range.
void check_options(const Options& options);

class Horizon;

/// The database at one place in the log.
struct State {
  StoreView view;
  Head head;
  std::shared_ptr<const Catalog> catalog;
  /// See Engine::readable_state().
  std::shared_ptr<const Horizon> overdue = {};
};

/// What stands behind a Database and its copies. Any thread may call it.
///
///   write -> LogWriter -> Syncer -> published --> LogReader
///                |                       |
///             Follower -> overlay -> Snapshot
///                            |           |
///                         FoldScheduler -> Checkpoint
///
/// Locks are taken in this order: builder, packer, writer, folder, gate, files, reserve, spare,
/// sync. The follower's come last.
class Engine {
 public:
  /// Work for the layers above, which a handle does every second, and at close if it has written.
  struct Chores {
    /// Any writer also does this before a commit to a nearly full disk.
    void (*keep_house)(Engine&) = [](Engine&) {};
    /// Does one step, and returns whether there was any to do.
    bool (*pack)(Engine&) = [](Engine&) { return false; };
    /// The only chore of a read-only handle.
    void (*hide_overdue)(Engine&) = [](Engine&) {};
  };

  /// Opens an existing database, and recovers it if no other handle is live.
  static std::shared_ptr<Engine> open(const std::string& path, const Options& options,
                                      const Chores& chores,
                                      std::string_view identity = names::identity);

  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// Throws ErrorCode::misuse after close() or fork().
  void check_open() const;
  /// The same, and ErrorCode::read_only.
  void check_writable() const;
  /// The same, and ErrorCode::misuse if this thread is already writing.
  void check_may_write() const;
  void close();

  /// `place` must be written, and the state may be of a later one that is published.
  State state_at(Place place);
  State published_state() {
    publish_beneath_own_write(directory_);
    return state_at(control().published);
  }
  /// What snapshots see. It is the published state, but with the floors that hide() was given.
  State readable_state();
  /// Has this handle's readers refuse history that no logged floor covers yet. Null undoes it.
  void hide(std::shared_ptr<const Horizon> overdue);
  std::shared_ptr<const Horizon> hidden() const;
  /// A write builds on commits that may still be syncing, and whatever its thread reads meanwhile
  /// must have them too. If this thread is in a write to that database, this waits for them.
  static void publish_beneath_own_write(const Directory& directory);
  /// Whether this thread is in a write to the database, through any handle.
  bool is_in_own_write() const { return is_in_own_write(directory_); }
  static bool is_in_own_write(const Directory& directory);

  /// Holds the writer lock, and has the state that the next frame builds on.
  class Writer {
   public:
    explicit Writer(Engine& engine);
    /// The caller has made sure with check_may_write() that it may.
    Writer(Engine& engine, const LockWait& wait) : Writer(engine, wait, false) {}
    ~Writer();
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;

    const State& state() const { return state_; }
    /// Logs a frame, and returns its end. The caller must then settle() or settle_later() that.
    Place append(const Payload& payload, LogWriter::Space space = LogWriter::Space::ordinary);
    /// Whether logging and settling that many bytes would wait for no sync.
    bool needs_no_sync(std::uint64_t bytes) const;
    /// See LogWriter::start_segment(). The caller must settle() the result.
    Place start_segment();
    std::string_view salt() { return engine_.salts_.next(); }
    /// Lets it outlive this thread's stack, and end on any thread. See WriteClaim.
    void leave_thread();

   private:
    friend class Engine;
    Writer(Engine& engine, const LockWait& wait, bool closing);

    Engine& engine_;
    std::unique_lock<ExclusiveLock> lock_;
    State state_;
    /// This thread's writer on another database, inside which this one runs.
    const Writer* outer_;
    bool is_on_thread_ = true;
  };

  /// Returns once the log up to `place` is published, and as durable as this handle promises.
  void settle(Place place);
  bool is_settled(Place place) const;
  /// Has that done in the background.
  void settle_later(Place place);
  /// Has readable_state() first settle the log up to `place`.
  void promise_to_readers(Place place) { raise_to(promised_, place); }

  /// Sleeps on `word` until `condition` holds, or returns false when the deadline passes.
  /// Inside a write nobody can commit, so there a sleep with no timeout throws ErrorCode::misuse.
  bool wait(WakeWord& word, const Deadline& deadline, const std::function<bool()>& condition);

  /// For a program whose schema declares no message types: it goes on naming them freely, even
  /// after a migration has declared some.
  void allow_any_type() { allows_any_type_ = true; }
  bool allows_any_type() const { return allows_any_type_; }

  /// For append_record(), which then need not look at each call.
  std::atomic<bool>& may_owe_an_erasure() { return may_owe_an_erasure_; }

  const Options& options() const { return options_; }
  const Location& location() const { return directory_.location(); }
  const Directory& directory() const { return directory_; }
  Control& control() const { return directory_.control(); }
  ErrorReporter& errors() { return errors_; }
  Segments& segments() { return segments_; }
  Syncer& syncer() { return syncer_; }
  std::shared_ptr<const Checkpoint> checkpoint() { return tables_.current(); }
  Catalogs& catalogs() { return catalogs_; }
  FoldScheduler& folds() { return folds_; }
  Reserve& reserve() { return log_.reserve(); }
  FileReleaser& releaser() { return releaser_; }
  ExclusiveLock& packer_lock() { return packer_lock_; }
  ExclusiveLock& files_lock() { return files_lock_; }
  const ForkGuard& fork_guard() const { return fork_guard_; }
  std::optional<TornTail> torn_tail() const { return torn_tail_; }

 private:
  Engine(const std::string& path, const Options& options, const Chores& chores,
         std::string_view identity);
  ~Engine();

  void recover();
  static const Writer* own_writer(const Directory& directory);
  LockWait write_wait() const;
  /// To be asked once for each frame that is appended, under the writer lock.
  bool is_worth_sending_at_once(Place end, std::uint64_t bytes);
  std::exception_ptr finish_writing();
  void log_clean_close();
  void sync_in_background();
  void pack_in_background();

  const ForkGuard fork_guard_;
  const Options options_;
  const bool read_only_;
  const bool buffered_;
  Directory directory_;
  ErrorReporter errors_;
  Segments segments_;
  LiveTables tables_;
  Catalogs catalogs_;
  Follower follower_;
  Syncer syncer_;
  ExclusiveLock writer_lock_;
  ExclusiveLock packer_lock_;
  ExclusiveLock files_lock_;
  SaltSource salts_;
  LogWriter log_;
  FoldScheduler folds_;
  Worker background_sync_;
  const Chores chores_;
  mutable std::mutex hidden_mutex_;
  std::shared_ptr<const Horizon> hidden_;
  std::atomic<bool> hides_ = false;
  std::atomic<Place> promised_ = 0;
  Worker housekeeper_;
  /// When to pack again after a failure. Only `packer_` uses it.
  std::optional<Instant> next_pack_;
  Worker packer_;
  FileReleaser releaser_;

  std::optional<TornTail> torn_tail_;
  bool last_frame_was_alone_ = false;
  std::atomic<bool> has_written_ = false;
  std::atomic<bool> may_owe_an_erasure_ = true;
  std::atomic<bool> allows_any_type_ = false;
  std::atomic<bool> closed_ = false;
  std::atomic<Place> published_at_close_ = 0;
  std::mutex closing_mutex_;
  std::atomic<Instant> next_rescue_;
};

}  // namespace wakedb::detail
