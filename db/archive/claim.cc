#include "archive/claim.h"

#include <fmt/format.h>

#include <algorithm>

#include "copy/owed_erasures.h"
#include "handle.h"
#include "history/record_finder.h"
#include "os/bytes.h"

namespace wakedb::detail::archiving {
namespace {

/// A copy of a database's files has the same id, but may have gone another way.
bool has_passed(const Database& database, Position tip, const std::string& consumer) {
  Engine& engine = Handle::engine_of(database);
  const auto chain = chain_at(engine, engine.published_state(), tip.revision);
  // Where the log no longer tells, only the consumer's position can show it.
  return chain ? *chain == tip.chain : database.snapshot().consumer_position(consumer) == tip;
}

}  // namespace

Claim Claim::of(const Snapshot& snapshot, const std::string& consumer) {
  return from_bytes<Claim>(snapshot.note(consumer, archive_note).value_or(""));
}

bool continues_line(const Database& database, const Lines& lines, const ArchiveOptions& options) {
  const std::uint64_t own_id = Handle::engine_of(database).location().database_id;
  const Claim claim = Claim::of(database.snapshot(), options.consumer);
  const bool has_written = claim.writer_id == own_id;
  if (lines.empty()) {
    if (options.take_over || (!has_written && claim.replaces == 0)) return false;
    // The code lets a follower wait for the disk to come back.
    throw Error(ErrorCode::io,
                fmt::format("the archive of consumer \"{}\" is not at this target: mount its disk "
                            "or correct the path, or start it anew with the option --take-over",
                            options.consumer));
  }

  const Line& newest = lines.back();
  if (has_written && claim.archive_id != newest.archive_id && !options.take_over) {
    throw Error(ErrorCode::other_history,
                fmt::format("consumer \"{}\" writes to another archive: correct the path, give "
                            "this one its own --consumer, or move here with the option --take-over",
                            options.consumer));
  }
  if (newest.database_id == own_id && has_passed(database, newest.tip, options.consumer)) {
    return true;
  }
  const bool is_successor = claim.replaces == newest.database_id &&
                            std::ranges::count(lines, own_id, &Line::database_id) == 0;
  if (options.take_over || is_successor) return false;
  // After a lost disk, a program that starts before the restore makes a new, empty database.
  throw Error(ErrorCode::other_history,
              fmt::format("nothing was archived, because line {} of this archive {}. To carry on "
                          "with what the archive holds, move this database away and run `wakedb "
                          "restore`. To keep this one instead, choose another target, or start a "
                          "new line with the option --take-over",
                          newest.number,
                          newest.database_id == own_id
                              ? "ends at a revision that is not in this database's log"
                              : "belongs to another database"));
}

std::optional<std::uint64_t> chain_at(Engine& engine, const State& state, Revision revision) {
  if (revision > state.head.revision) return std::nullopt;
  try {
    const FoundRecord found = find_record(engine, state, revision, no_change);
    // Among transactions that have expired, only the last still has its chain.
    if (record_in(found.frame().record).revision() != revision) return std::nullopt;
    return found.frame().header.record_hash;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::trimmed) throw;
    return std::nullopt;
  }
}

}  // namespace wakedb::detail::archiving
