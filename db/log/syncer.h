#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "log/segment.h"
#include "os/directory.h"

namespace wakedb::detail {

/// Writes the frames from `from` to `to` over themselves, and syncs them. After a failed sync Linux
/// marks the pages clean, so another sync alone would succeed and save nothing.
/// False if the frames are no longer whole.
bool rewrite_and_sync(Segments& segments, Place from, Place to);

/// Group commit. Of all who wait for the log to be durable, in any process, one syncs everything
/// that was written and publishes it. Any thread may call this.
class Syncer {
 public:
  Syncer(Directory& directory, Segments& segments);

  /// Returns once the log is durable and published up to `place`.
  /// Throws ErrorCode::outcome_unknown, or timed_out if a SyncInterruption ends the wait.
  void sync_through(Place place);
  /// The same for a writer that has appended, whose outcome is unknown in either case.
  void sync_commits_through(Place place);
  /// The same for a writer that has yet to append, whose outcome is known: a failure is
  /// ErrorCode::io.
  void sync_before_writing(Place place);
  /// Durably zeroes a part of the log's last segment. The caller holds the writer lock.
  void wipe(File& tail, std::uint64_t offset, std::uint64_t bytes);
  /// Syncs and publishes what a dead writer left. Throws ErrorCode::timed_out at once if someone
  /// else is syncing.
  void rescue();

  /// Closes the segment that was last synced, unless a sync is using it.
  void close_file();

  /// Waits for a sync under way, and has later ones fail.
  void stop();

  /// Throws if frames were lost that this handle may have built on.
  void check_tail() const;
  /// The same, once it has looked whether another program has taken the last segment, as each sync
  /// does. This is for a handle that is closing, and may have the only copy.
  void check_last_file();

 private:
  /// These need the sync lock.
  void sync_written();
  void sync_file_at(Place place);
  void give_up_taken_files();

  Directory& directory_;
  Control& control_;
  Segments& segments_;
  ExclusiveLock lock_;
  std::atomic<bool> stopped_ = false;

  // The threads of this handle wait here, not for the lock, so that each leaves as soon as a sync
  // has covered it.
  std::mutex mutex_;
  std::condition_variable round_over_;
  bool has_leader_ = false;

  std::mutex file_mutex_;
  std::shared_ptr<const Segment> segment_;
  std::unique_ptr<File> file_;
};

}  // namespace wakedb::detail
