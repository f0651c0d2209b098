#include "stats.h"

#include "history/time_search.h"
#include "history/trim.h"
#include "txn/horizon.h"

namespace wakedb::detail {
namespace {

std::vector<ClockStretch> present_stretches(Engine& engine) {
  while (true) {
    try {
      return clock_stretches(engine, engine.published_state());
    } catch (const Error& error) {
      // A trim took the floor's record meanwhile.
      if (error.code() != ErrorCode::trimmed) throw;
    }
  }
}

}  // namespace

Stats gather_stats(Engine& engine) {
  Stats stats;
  // Before taking a snapshot, which would count itself.
  engine.checkpoint()->describe(stats);
  engine.errors().describe(stats);

  stats.clock_stretches = present_stretches(engine);

  const State state = engine.readable_state();
  const Head& folded = state.view.checkpoint->head();
  stats.revision = state.head.revision;
  stats.floor = state.head.floor;
  stats.folded_revision = folded.revision;
  stats.unfolded_bytes = state.head.end - folded.end;

  if (const auto entry = state.view.find(make_key(spaces::settings, last_trim_setting))) {
    const format::Trim& logged = *bookkeeping_in(entry->data).trim();
    stats.last_trim = {Time(Time::duration(logged.time())), std::string(view_of(logged.actor()))};
  }
  if (auto slowest = slowest_consumer(state);
      slowest && slowest->position.revision < stats.revision) {
    stats.held_back_by = std::move(slowest);
  }

  for (const auto& [start, bytes] : engine.segments().disk_bytes()) {
    ++stats.log_segments;
    stats.log_bytes += bytes;
  }
  for (const auto packs = engine.segments().packs(); const LogFile& pack : *packs) {
    ++stats.packs;
    stats.packed_bytes += pack.disk_bytes;
  }
  if (const Revision last = last_erasure(state.view);
      last > Scrubbed::stored_in(state.view).erasure) {
    stats.unfinished_erasure = last;
  }
  for (const StoredTable& table : state.catalog->tables()) {
    Stats::Table counted{.name = table.definition->name};
    for (StoreCursor rows(state.view, KeyRange::starting_with(table.space)); rows.valid();
         rows.advance()) {
      ++counted.rows;
      counted.row_bytes += rows.entry().data.size();
    }
    stats.tables.push_back(std::move(counted));
  }
  return stats;
}

}  // namespace wakedb::detail
