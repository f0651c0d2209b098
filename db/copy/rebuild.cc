#include <fmt/format.h>
#include <wakedb/admin.h>

#include <set>

#include "copy/backup_evidence.h"
#include "copy/salvaged_tables.h"
#include "copy/tables_replacement.h"
#include "history/trim.h"
#include "os/attempt.h"
#include "txn/commit.h"

namespace wakedb {
namespace detail {
namespace {

LogMap map_kept_log(TablesReplacement& replacement) {
  Segments& log = replacement.segments();
  const Control& control = replacement.directory().control();
  // A segment that is mapped outlasts any trim. One that is gone was removed by a trim that had
  // been published, so the end is taken afterwards.
  for (const Place start : log.list()) {
    // A later file was left by a writer that died, and the next writer will replace it.
    if (start <= control.written) attempt([&] { log.containing(start); });
  }
  return map_log(log, control.published);
}

[[noreturn]] void refuse_damaged_log(const LogMap& map) {
  const auto is_history = [&](const LogMap::Gap& gap) {
    return gap.revision_after.value_or(UINT64_MAX) > map.head.floor;
  };
  const std::optional<Revision> before =
      std::ranges::find_if(map.gaps, is_history)->revision_before;
  report_damaged_log(fmt::format("nothing was changed, because the log is damaged at revision {}",
                                 before ? *before + 1 : map.head.floor));
}

/// The checksums of its frames have passed, so a fault here is no accident that a trim could mend.
void check_whole_log(Segments& log, Place end, Meter& meter) {
  meter.begin(0.2, 0, end);
  try {
    for (LogWalk walk(log, {}, end); walk.next();) meter.reach(walk.head().end);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::damaged) throw;
    throw Error(error.code(), fmt::format("{}; run `wakedb replay` to save all that precedes it",
                                          without_next_step(error.what())));
  }
}

/// Gives the new tables all that the log alone cannot, and returns the map of that log.
LogMap fill_tables(TablesReplacement& replacement, const Checkpoint& tables, HeldDatabase* backup,
                   bool drop_history, Repaired& result, Meter& meter) {
  auto folds = replacement.stop_folds();
  Segments& log = replacement.segments();
  LogMap map = map_kept_log(replacement);
  if (!map.is_sound_from_floor() && !drop_history) refuse_damaged_log(map);
  // A floor needs a record after the damage, which a replica may not make for itself.
  if (!map.is_sound_from_floor() && !map.gaps.back().revision_after &&
      replacement.directory().replica()) {
    throw Error(ErrorCode::damaged,
                "nothing was changed, because the end of this replica's log is damaged; make the "
                "replica anew from a backup of its primary");
  }
  SalvagedTables::Backup certain;
  if (backup != nullptr) {
    const BackupEvidence evidence(*backup, replacement.location(), log, map);
    if (evidence.knows_rows) certain = {&backup->state(), evidence.knows_bookkeeping};
    const auto has_changed_unseen = [&](const auto& table) {
      return backup->state().head.revision < map.horizon.last_lost(table.first);
    };
    result.backup_too_old =
        !evidence.knows_rows || std::ranges::any_of(map.horizon.tables(), has_changed_unseen);
  }
  if (map.gaps.empty() && !map.has_holes) {
    folds.unlock();
    check_whole_log(log, map.end, meter);
    return map;
  }
  SalvagedTables salvaged(replacement.location(), log, map, tables, certain);
  salvaged.take_old_tables();
  folds.unlock();
  result.losses = salvaged.complete(meter);
  return map;
}

Database open_beside_writers(const std::string& path, Options options) {
  options.read_only = false;
  try {
    options.durability = Durability::synced;
    return Database::open(path, options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::busy) throw;
    options.durability = Durability::buffered;
    return Database::open(path, options);
  }
}

/// A floor needs a record. If none follows the damage, this logs the present schema once more.
Place log_floor_record(Engine& engine) {
  Engine::Writer writer(engine);
  engine.directory().refuse_if_replica();
  const State& state = writer.state();
  const Catalog same(state.catalog->schema(), state.head.next_revision(), state.catalog.get());
  flatbuffers::FlatBufferBuilder record;
  finish_record(record, state.head,
                {.actor = "rebuild", .reason = "the log was damaged before this"},
                engine.location().clock.now(), {.schema_change = same.encode(record)});
  return writer.append({.record = view_of(record)});
}

/// Makes the first record after the damage the floor.
void trim_past_damage(const Database& database, const LogMap& map) {
  Engine& engine = Handle::engine_of(database);
  const Place end = map.gaps.back().revision_after ? map.end : log_floor_record(engine);
  std::optional<Revision> floor;
  Place floor_place = 0;
  for (FrameReader frames(engine.segments(), map.sound_from()); !floor && frames.place() < end;) {
    const Frame frame = frames.next(map.head.revision);
    if (!frame.record.empty()) floor = record_in(frame.record).revision();
    floor_place = frames.segment()->start;
  }
  if (Engine::Writer writer(engine); writer.state().head.floor < floor.value()) {
    flatbuffers::FlatBufferBuilder trim;
    encode_trim(trim, *floor, std::max(floor_place, writer.state().head.floor_place),
                engine.location().clock.now(), "rebuild");
    writer.append({.bookkeeping = view_of(trim)}, LogWriter::Space::reserved);
  }
  // The floor is there already. This syncs and folds it, and removes what lies below.
  database.trim(*floor);
}

}  // namespace
}  // namespace detail

Repaired repair(const std::string& path, const RepairOptions& options) try {
  using namespace detail;
  check_options(options.database);
  std::optional<HeldDatabase> backup;
  if (options.backup) backup.emplace(*options.backup, options.database);

  Repaired result;
  LogMap map;
  Meter meter(options.progress);
  {
    using enum TablesReplacement::Condition;
    TablesReplacement replacement(path, options.database,
                                  options.drop_history ? damaged_to_the_end : damaged);
    std::set<std::string> told;
    const auto fill = [&](const Checkpoint& tables, Meter& stage) {
      map = fill_tables(replacement, tables, backup ? &*backup : nullptr, options.drop_history,
                        result, stage);
      // A fill is made again if a trim overtakes it.
      for (const Loss& loss : result.losses) {
        if (options.on_loss && told.insert(loss.description).second) options.on_loss(loss);
      }
    };
    const Head head = replacement.run(fill, meter);
    result.revision = head.revision;
    result.floor = head.floor;
  }
  if (!map.is_sound_from_floor()) {
    const Database database = open_beside_writers(path, options.database);
    trim_past_damage(database, map);
    result.revision = database.revision();
    result.floor = database.snapshot().floor();
    database.close();
  }
  meter.finish();
  return result;
} catch (const Error& error) {
  // A trim is no way out here, since it discards the history that damaged rows are taken from.
  detail::rethrow_with_way_to_room(error,
                                   "free some other space, or move the database to a larger disk, "
                                   "and run `wakedb rebuild` again");
}

Revision rebuild(const std::string& path, const AdminOptions& options) {
  const Repaired result =
      repair(path, {.progress = options.progress, .database = options.database});
  if (result.losses.empty()) return result.revision;
  std::string list;
  for (const Loss& loss : result.losses) list += (list.empty() ? "" : "; ") + loss.description;
  throw Error(ErrorCode::damaged,
              fmt::format("{} is sound again, but this could not be saved: {}. Run `wakedb rebuild "
                          "--from BACKUP` to take it from a backup",
                          path, list));
}

}  // namespace wakedb
