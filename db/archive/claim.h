#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "archive/contents.h"
#include "txn/engine.h"

// Which database may write to an archive.
namespace wakedb::detail::archiving {

/// What the note of an archive's consumer holds.
struct Claim {
  static Claim of(const Snapshot& snapshot, const std::string& consumer);

  bool operator==(const Claim&) const = default;

  /// The archive that it last wrote to, or was restored from.
  std::uint64_t archive_id = 0;
  /// The database that wrote there. A copy has the note too, but another id.
  std::uint64_t writer_id = 0;
  /// No file of that archive holds what the erasures through this revision took.
  Revision erasure = 0;
  /// The database whose place restore() was asked to give it.
  std::uint64_t replaces = 0;
};

/// Returns whether the database goes on with the newest of `lines`, and otherwise begins one.
/// Throws ErrorCode::other_history if it may do neither, and io if its archive is not there.
bool continues_line(const Database& database, const Lines& lines, const ArchiveOptions& options);

/// Empty if the log does not have it, or no longer tells.
std::optional<std::uint64_t> chain_at(Engine& engine, const State& state, Revision revision);

}  // namespace wakedb::detail::archiving
