#pragma once

#include <wakedb/background_error.h>
#include <wakedb/clock.h>
#include <wakedb/error.h>
#include <wakedb/position.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace wakedb {

/// The unfinished end of the log that opening found after a crash. No commit in it was ever
/// acknowledged as durable.
struct TornTail {
  Revision after = 0;  ///< The last whole transaction.
  std::uint64_t bytes = 0;
};

/// Revisions between two leaps of the clock that stamped them. A leap is a step back of more than a
/// minute, or a gap of more than a year. It is not damage.
struct ClockStretch {
  Revision first_revision = 0;
  Revision last_revision = 0;
  Time first_time;
  Time last_time;

  bool operator==(const ClockStretch&) const = default;
};

/// A database's sizes and backlogs at one moment.
struct Stats {
  struct Table {
    std::string name;
    std::uint64_t rows = 0;
    std::uint64_t row_bytes = 0;
  };

  /// The open snapshot, in any process, that has kept old pages from reuse the longest.
  struct OldestSnapshot {
    int pid = 0;
    /// The steps that folds have taken since it began. Each rewrites up to about 4 MiB of pages.
    std::uint64_t steps_behind = 0;
  };

  struct LastTrim {
    Time time;
    std::string actor;
  };

  struct ErrorCount {
    BackgroundTask task = BackgroundTask::sync;
    std::uint64_t errors = 0;
  };

  Revision revision = 0;
  Revision floor = 0;
  std::optional<LastTrim> last_trim;
  /// The consumer that keeps the log from being trimmed to its end, if any does.
  std::optional<ConsumerPosition> held_back_by;

  /// The last revision that was folded into the tables' file, and how much log has come since.
  Revision folded_revision = 0;
  std::uint64_t unfolded_bytes = 0;

  std::uint64_t log_bytes = 0;
  std::uint64_t log_segments = 0;
  std::uint64_t tables_file_bytes = 0;
  std::vector<Table> tables;

  std::size_t open_snapshots = 0;
  std::optional<OldestSnapshot> oldest_snapshot;

  /// How often each task has failed, in any process, since a moment when none had the database
  /// open.
  std::vector<ErrorCount> background_errors;
  /// The last of those failures, with its message cut short. A reconciler's are left out, since it
  /// may have very many, and consumer_statuses() lists them.
  std::optional<BackgroundError> last_background_error;

  /// The log from the floor on, cut at each leap of the clock. Empty if there was none.
  std::vector<ClockStretch> clock_stretches;

  /// How many of the log's files are packs, and how much of `log_bytes` they take.
  std::uint64_t packs = 0;
  std::uint64_t packed_bytes = 0;
  /// A forget() that was logged at this revision and then interrupted. pack() completes it.
  std::optional<Revision> unfinished_erasure;
};

}  // namespace wakedb
