#pragma once

#include <wakedb/database.h>

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "log/log_pin.h"
#include "log/syncer.h"
#include "os/meter.h"
#include "store/checkpoint.h"

namespace wakedb::detail {

/// For a handler that has caught `error`: throws it again, and for a full disk with the next step.
/// `remedy` says how to get room, and what to run then.
[[noreturn]] void rethrow_with_way_to_room(const Error& error, std::string_view remedy);

/// Builds a new tables' file, and switches the database and its live handles over to it. It never
/// opens the old file, which may be damaged or missing. There is one at a time for each database.
///
///     fill the new file -> catch up from the log -> lock, catch up the rest, switch
class TablesReplacement {
 public:
  /// What to expect of the database.
  enum class Condition {
    /// It opens, and is recovered as usual.
    sound,
    /// If no handle is live, programs that come to open it wait for the switch, rather than fail on
    /// the old file.
    damaged,
    /// The same, and if the last segment of the log is gone, the log goes on in a new one.
    damaged_to_the_end,
  };

  /// Waits for any other to end.
  TablesReplacement(const std::string& path, const Options& options, Condition condition);

  /// Gives an empty tables' file the state of the database, head included, at a place of the log
  /// that was published during the call. It may also leave it empty, to fold the whole log.
  using Fill = std::function<void(const Checkpoint& tables, Meter& meter)>;

  /// Returns the head that the new file has. It starts again, with another call of `fill`, if a
  /// trim or a pack takes away log that it needs. In the end it keeps writers waiting, so that none
  /// can.
  Head run(const Fill& fill, Meter& meter);

  /// For a `fill` that takes long to call now and then: keeps what was logged meanwhile readable,
  /// even if it is trimmed.
  void hold_new_log();
  /// For a `fill` that reads the old file by itself: keeps it from changing, and trims from
  /// removing log that it has not folded.
  [[nodiscard]] std::unique_lock<ExclusiveLock> stop_folds();

  const Directory& directory() const { return directory_; }
  const Location& location() const { return directory_.location(); }
  Segments& segments() { return segments_; }

 private:
  class Catcher;

  Head build_and_switch(const Fill& fill, Meter& meter, bool stop_writers);
  void remove_unfinished();

  const Options options_;
  /// It keeps the control file valid for Condition::sound.
  const std::optional<Database> recovered_;
  const Place synced_;
  Directory directory_;
  const std::string unfinished_;
  const LogPin pin_{location()};
  Segments segments_;
  Syncer syncer_;
  ExclusiveLock writer_lock_;
  ExclusiveLock folder_lock_;
  Place held_to_ = 0;
  bool new_log_was_packed_ = false;
};

}  // namespace wakedb::detail
