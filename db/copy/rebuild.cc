#include <fmt/format.h>
#include <wakedb/admin.h>

#include "migrate/index_builder.h"
#include "os/attempt.h"
#include "txn/engine.h"
#include "txn/fold.h"
#include "verify/bare_log.h"

namespace wakedb {
namespace detail {
namespace {

/// Folds a log that is whole and durable into a new tables' file, as the engine once did.
void fold_log(BareLog& log, const std::string& path, const Options& options, Meter& meter) {
  Checkpoint::create(log.location(), path, options);
  const Checkpoint tables(log.location(), path, options, nullptr);
  Catalogs catalogs;
  Follower follower(log.segments(), tables, catalogs, options.max_unfolded_bytes);
  Place folded = 0;
  const auto fold = [&](Place place) {
    follower.end_generation(place);
    fold_up_to(place, follower, tables, fold_step_bytes(options.max_unfolded_bytes));
    folded = place;
  };
  const auto build_indexes = [&](const format::Record& record, Place before) {
    const StoreView view = follower.view_at(before);
    const NewIndexes indexes(view, *catalogs.at(view, view.head().schema_revision),
                             Catalog(record));
    CheckpointWriter writer(tables);
    indexes.write(writer);
    writer.commit();
  };

  const Place end = log.end().end;
  const std::uint64_t fold_bytes = std::min(bulk_fold_bytes, options.max_unfolded_bytes);
  meter.begin(0.99, 0, end);
  Place passed = 0;
  for_each_frame(log.segments(), 0, end, [&](const Frame& frame) {
    if (passed > 0 && !frame.record.empty() && record_in(frame.record).schema_change() != nullptr) {
      build_indexes(record_in(frame.record), passed);
    }
    passed = frame.end;
    if (passed - folded >= fold_bytes || passed == end) fold(passed);
    meter.reach(passed);
  });
}

void replace_tables(BareLog& log, const Options& options, Meter& meter) {
  const Location& location = log.location();
  FileSystem& files = location.files;
  const std::string path = location / "tables.unfinished";
  const auto remove_unfinished = [&] {
    files.remove(path + "-lock");
    files.remove(path);
  };
  remove_unfinished();
  try {
    fold_log(log, path, options, meter);
    files.remove(path + "-lock");
    // A snapshot may outlive its handle, and keep the old file's state alive in this one.
    files.remove(location / names::tables_lock);
    files.replace(path, location / names::tables);
  } catch (...) {
    attempt(remove_unfinished);
    throw;
  }
  files.sync_directory(location.path);
}

}  // namespace
}  // namespace detail

Revision rebuild(const std::string& path, const AdminOptions& options) {
  Options writing = options.database;
  detail::check_options(writing);
  writing.read_only = false;
  const detail::Place synced = detail::synced_according_to_tables(path, writing);
  // It keeps the gate to the end, so that whoever comes to open the database waits.
  detail::Directory directory(path, writing);
  if (!directory.alone()) {
    throw Error(ErrorCode::busy,
                fmt::format("{} is open: close every handle before rebuilding it", path));
  }
  detail::BareLog log(directory, synced);
  detail::Meter meter(options.progress);
  const detail::BareLog::Survey survey = log.survey(meter, 0.2);
  log.require_beginning(survey, "a rebuild");
  if (survey.damage) {
    throw Error(ErrorCode::damaged,
                fmt::format("{}; `wakedb replay` saves all that precedes it", *survey.damage));
  }
  // The checkpoint must never be ahead of the log on disk.
  detail::adopt_log_end(directory, log.segments(), log.end());
  detail::replace_tables(log, writing, meter);
  meter.finish();
  return survey.head.revision;
}

}  // namespace wakedb
