#pragma once

#include <wakedb/database.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

// Checking, copying and mending whole databases. Any thread may make these calls, and failures
// throw Error. Those that take a path open the database for themselves.
namespace wakedb {

struct AdminOptions {
  ProgressFunction progress = {};
  /// For every database that the call opens or makes. It chooses `read_only` and `durability`.
  Options database = {};
};

struct Verified {
  /// What was checked: the log after `floor`, and the state at `revision`.
  Revision floor = 0;
  Revision revision = 0;
  std::uint64_t rows = 0;
  std::uint64_t index_entries = 0;
  /// See Stats::clock_stretches.
  std::vector<ClockStretch> clock_stretches = {};
};

/// Checks every checksum and the chain, that each change starts from the row as it then was, and
/// that the log gives exactly the stored rows, indexes and bookkeeping. It changes nothing, works
/// beside writers and trims, and is safe on damaged files. Throws ErrorCode::damaged, naming the
/// first bad revision, or else the table and key.
Verified verify_database(const std::string& path, const AdminOptions& options = {});

struct ReplayOptions {
  /// Where to stop, if not at the end.
  std::optional<RevisionOrTime> to = {};
  ProgressFunction progress = {};
  Options database = {};
  /// If a table's short history does not reach back to `to`, leaves that table empty. Without this,
  /// the replay throws ErrorCode::trimmed.
  bool without_expired_tables = false;
};

// `target` must be missing or an empty directory, outside the source, or these two throw
// ErrorCode::already_exists or invalid_argument. It cannot be opened until it is whole and durable,
// and an interrupted call can be made again. They return the revision that it ends at.

/// Makes `target` the database as it was, from the source's log alone. It has the same records, and
/// the consumers and retention policy as they were just before the next revision. Throws
/// ErrorCode::not_found if the log does not reach that far, and trimmed below its floor. If damage
/// comes first, this finishes `target` with all that precedes it, and then throws
/// ErrorCode::damaged, saying what was saved and what was not.
///
/// Once anything was trimmed, has expired or was erased, the log alone is not enough, so it takes
/// sound tables and a sound log. What was erased stays erased: a replay to before a forget() ends
/// with one more transaction, which repeats that erasure. It throws ErrorCode::conflict if a
/// forget() is logged meanwhile. If `to` lies among transactions that have expired, it ends at the
/// last of them.
Revision replay(const std::string& source, const std::string& target,
                const ReplayOptions& options = {});

/// Makes `target` a compact copy of the source as it is now, with its history, floor, consumers and
/// retention policy. It works beside writers and trims, and checks the checksums of what it copies.
/// It copies nothing that was trimmed, has expired or was erased.
Revision backup(const std::string& source, const std::string& target,
                const AdminOptions& options = {});

// The calls below build a new tables' file beside the old one, and so need room for both. They work
// beside live handles, which move over to it by themselves. Writers wait only for the switch, and
// snapshots that are open keep the old file until they end. After a failure or a crash at any
// point, the database has the old file or the new one. They throw ErrorCode::misuse inside a write.

struct Compacted {
  Revision revision = 0;
  /// The size of the tables' file.
  std::uint64_t bytes_before = 0;
  std::uint64_t bytes_after = 0;
};

/// Gives back the free pages of the tables' file. Throws ErrorCode::damaged if the tables are.
Compacted compact(const std::string& path, const AdminOptions& options = {});

struct Packed {
  /// The size of the log's files.
  std::uint64_t bytes_before = 0;
  std::uint64_t bytes_after = 0;
};

/// Compresses all of the log now, as the background does with old log in time. Readers see the same
/// records as before. It first applies the retention policy and each short history, and when it
/// returns, no file of the database holds what was trimmed, has expired or was erased. If there is
/// any such thing, it therefore compacts the tables too.
Packed pack(const Database& database, const ProgressFunction& progress = {});

/// See forget(), in <wakedb/forget.h>.
struct ForgetOptions {
  /// Who asked and why, for the log. Both are kept for good, so the reason must not name the
  /// person.
  OwnedText actor = {};
  OwnedText reason = {};
  /// Only reports what would be erased.
  bool dry_run = false;
  /// Goes ahead although a consumer has yet to read some of the changes.
  bool force = false;
  ProgressFunction progress = {};
};

struct Forgotten {
  /// The transaction that logs the erasure. Empty after a dry run, or if there was nothing to
  /// erase.
  std::optional<Revision> revision = {};
  /// The rows that had a past, and how many of their changes lose an image.
  std::uint64_t rows = 0;
  std::uint64_t changes = 0;
  /// The places in the list of the keys that the table does not have, and has no history of.
  std::vector<std::size_t> unknown_keys = {};
  /// The consumers that still need some of it. Only a dry run or a forced erasure returns any.
  std::vector<std::string> held_back_by = {};
  /// The revisions among those changes that release 1.0 wrote, in order. A digest that was taken
  /// earlier and covers one of them will no longer match.
  std::vector<Revision> voids_digests_at = {};
};

struct Digest {
  /// SHA-256, as 64 hexadecimal digits.
  std::string text;
  /// The first revision in the range that release 1.0 wrote and that an erasure has changed since.
  /// If there is one, a digest that was taken before that erasure differs from this one.
  std::optional<Revision> voided_at = {};
};

/// A fingerprint of the transactions after `after` and through `to`, and of revision 0 if `after`
/// is 0. Packing, expiry and erasure leave it as it is, and it leaves out tables with a short
/// history. Throws as Database::read_log() does, and ErrorCode::not_found if there is no revision
/// `to`.
Digest digest(const Database& database, Revision after, Revision to,
              const ProgressFunction& progress = {});

/// Something that a repair could not save.
struct Loss {
  enum class Kind {
    /// The row of `table` with `key`.
    row,
    /// Any rows that `table` had between two keys, apart from those that are there now.
    rows,
    /// Some positions or notes of consumers, or the retention policy.
    bookkeeping,
    /// What the transactions from `first_revision` to `last_revision` did. A row that they changed,
    /// and no later one did, is as it was before them.
    transactions,
  };

  Kind kind = Kind::rows;
  std::string table = {};
  /// Keys are JSON arrays.
  std::string key = {};
  /// The keys of the saved rows on either side. Empty at an end of the table.
  std::string after_key = {};
  std::string before_key = {};
  Revision first_revision = 0;
  /// Empty if the damage was at the end of the log, so that nothing tells.
  std::optional<Revision> last_revision = {};
  /// All of the above, as a phrase for people.
  std::string description = {};
};

struct RepairOptions {
  /// The path of an older backup. Its rows fill gaps only if the log that is kept reaches back to
  /// it, since only then is it certain that they have not changed since.
  std::optional<std::string> backup = {};
  /// If the log is damaged above the floor, trims it past the damage, even past consumers. Without
  /// this, such damage throws ErrorCode::damaged and nothing changes.
  bool drop_history = false;
  /// Is told of each loss before the new tables replace the old. A repair that fails or is killed
  /// after that cannot return its list, and running it again finds nothing more to lose.
  std::function<void(const Loss&)> on_loss = {};
  ProgressFunction progress = {};
  Options database = {};
};

struct Repaired {
  Revision revision = 0;
  Revision floor = 0;
  /// Empty if everything was saved.
  std::vector<Loss> losses = {};
  /// The backup is older than the log that is kept, or than some table's short history. Its rows
  /// may have changed since, so none was taken from it, or none for that table.
  bool backup_too_old = false;
};

/// Replaces the tables, which may be damaged or missing, with every row that is sound in them or
/// has an image in the log. The database is sound afterwards, even if something was lost. Throws
/// ErrorCode::other_history if the backup is not of this database.
[[nodiscard]] Repaired repair(const std::string& path, const RepairOptions& options = {});

/// Repairs the database, and returns its last revision. If anything was lost, this finishes the
/// repair and then throws ErrorCode::damaged, listing the losses.
Revision rebuild(const std::string& path, const AdminOptions& options = {});

}  // namespace wakedb
