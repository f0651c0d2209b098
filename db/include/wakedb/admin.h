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

/// Hears what share of the work is done, from 0 to 1, on the calling thread. If it throws, the work
/// is given up and the exception passes on.
using ProgressFunction = std::function<void(double done)>;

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
/// After a trim it starts from the state at the floor, which takes sound tables and a sound log.
Revision replay(const std::string& source, const std::string& target,
                const ReplayOptions& options = {});

/// Makes `target` a compact copy of the source as it is now, with its history, floor, consumers and
/// retention policy. It works beside writers and trims, and checks the checksums of what it copies.
Revision backup(const std::string& source, const std::string& target,
                const AdminOptions& options = {});

/// Replaces the tables, in one step, with those that the log gives, and returns its last revision.
/// Throws ErrorCode::busy while any handle is open, trimmed if the log was ever trimmed, and
/// damaged if it is not whole; then nothing has changed.
Revision rebuild(const std::string& path, const AdminOptions& options = {});

}  // namespace wakedb
