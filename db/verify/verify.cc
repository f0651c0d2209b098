#include "verify/verify.h"

#include <wakedb/admin.h>

#include "history/time_search.h"
#include "verify/bare_log.h"
#include "verify/entry_names.h"

namespace wakedb {
namespace detail {
namespace {

/// Damage to the log comes first, since it decides whether the tables can be rebuilt.
void check_bare_log(const std::string& path, Options options, Meter& meter) {
  options.read_only = true;
  const Place synced = synced_according_to_tables(path, options);
  BareLog log(Directory(path, options), synced);
  const BareLog::Survey survey = log.survey(meter, 1);
  if (survey.damage) throw Error(ErrorCode::damaged, *survey.damage);
}

Verified check(HeldDatabase& database, Meter& meter) {
  const State& state = database.state();
  meter.begin(0.5, database.start().end, state.head.end);
  bool holes_seen = false;
  database.walk(database.start(), [&](const Frame& frame, const Segment&) {
    holes_seen = holes_seen || (!frame.record.empty() && record_in(frame.record).chain());
    meter.reach(frame.end);
  });
  report_any_damaged_entry(database);
  check_landmarks(database);
  if (holes_seen) check_holes(database);

  meter.begin(0.9, database.start().end, state.head.end);
  Verified result{.floor = state.head.floor, .revision = state.head.revision};
  result.clock_stretches = clock_stretches(database.engine(), state);
  RowCheck rows(database);
  const auto compare = [&](const StoreView& view) {
    const auto catalog = database.catalog_at(view.head().schema_revision);
    result.rows = rows.compare(view, *catalog, meter);
    result.index_entries = check_indexes(database, view, *catalog);
    check_settings(database, view);
  };
  // The file is compared on its own too, as the overlay would hide what is wrong beneath it.
  // Half way through a fold it is no state of its own, and the next fold rewrites all that is
  // hidden.
  const StoreView folded = database.folded();
  const bool is_whole = folded.checkpoint->reach() == folded.place && folded.head().started();
  if (is_whole && folded.place < state.head.end) compare(folded);
  compare(state.view);
  return result;
}

}  // namespace
}  // namespace detail

Verified verify_database(const std::string& path, const AdminOptions& options) {
  detail::check_options(options.database);
  detail::Meter meter(options.progress);
  std::optional<detail::HeldDatabase> database;
  try {
    database.emplace(path, options.database);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::damaged) detail::check_bare_log(path, options.database, meter);
    throw;
  }
  const Verified result = detail::check(*database, meter);
  meter.finish();
  return result;
}

}  // namespace wakedb
