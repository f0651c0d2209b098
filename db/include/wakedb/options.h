#pragma once

#include <wakedb/background_error.h>
#include <wakedb/clock.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace wakedb {

enum class Durability {
  /// A commit that returned survives power loss.
  synced,
  /// A commit that returned survives the death of its process. Power loss may take back about the
  /// last second of commits, and never corrupts. While syncs fail, commits are refused.
  buffered,
};

/// Hears what share of the work is done, from 0 to 1, on the calling thread. If it throws, the work
/// is given up and the exception passes on.
using ProgressFunction = std::function<void(double done)>;

/// How to open a database. The defaults suit most programs.
struct Options {
  /// Changes neither log nor tables, and works on a write-protected copy.
  bool read_only = false;

  /// Whether open(), given a schema, may create the database. If not, a missing one throws
  /// ErrorCode::not_a_database.
  bool create = true;

  /// Migrates the database if the schema given to open() is newer than its own, and logs who did.
  bool migrate = false;
  std::string migration_actor = {};

  /// Every handle that writes to a database at one time must agree on this.
  Durability durability = Durability::synced;

  /// How long to wait for another writer or opener, which may be paused, before throwing
  /// ErrorCode::timed_out. By default, for ever. It does not limit the wait for a sync, because a
  /// commit that gave up then could not tell whether it had happened.
  std::optional<Duration> lock_timeout = {};

  /// The mode of a new database's files. Directories can be entered by whoever can read them.
  unsigned permissions = 0600;

  /// The most log that a handle keeps track of in memory, and reads when it opens. Writers slow
  /// down near it. Tables that are larger than this are folded less often, and more log then waits
  /// on the disk.
  std::uint64_t max_unfolded_bytes = std::uint64_t{64} << 20;

  /// The size that log files grow to. A trim frees whole files.
  std::uint64_t segment_bytes = std::uint64_t{16} << 20;

  /// Address space to reserve for the tables, which cannot grow past it. Less is taken if the
  /// system refuses this much, and under `ulimit -v` at most a quarter of what is left.
  std::uint64_t max_table_bytes = std::uint64_t{1} << 40;

  /// Snapshots that may be open at once, in all processes together.
  unsigned max_snapshots = 1024;

  /// It must outlive the database. Null means the system's.
  const Clock* clock = nullptr;

  /// Is told of each failure in the background, on the thread that met it, and so perhaps on
  /// several at once. It must not use the database. Without it they are printed on standard error,
  /// at most five a minute from each source. Either way Database::stats() counts them.
  std::function<void(const BackgroundError&)> on_error = {};

  /// Is called about ten times a second while any thread waits for a lock that another holds, with
  /// a phrase such as "another writer". It must not use the database. If it returns false, the wait
  /// ends with ErrorCode::timed_out, or with outcome_unknown if it was for the sync of a commit.
  std::function<bool(std::string_view what, Duration waited)> on_wait = {};

  /// Once this much log has gathered behind the newest file, it is packed in the background: see
  /// pack(). On a small disk that happens sooner.
  std::uint64_t max_unpacked_bytes = std::uint64_t{64} << 20;

  /// Lets the migration of `migrate` take away a table, an index, a message type, a `secret` mark
  /// or some history. A schema that only leaves things out is never newer, so this does not apply
  /// it.
  bool allow_drop = false;
};

}  // namespace wakedb
