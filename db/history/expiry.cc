#include "history/expiry.h"

#include <wakedb/detail/ignored_tables.h>

#include <algorithm>
#include <map>

#include "history/despite_trims.h"
#include "history/record_finder.h"
#include "history/retention.h"
#include "history/stored_setting.h"
#include "txn/consumer_keys.h"

namespace wakedb::detail {
namespace {

/// When a table has had a short history, which a later schema may have ended.
struct ShortEra {
  /// The migration that began it, and the last revision in it.
  Revision begun = 0;
  Revision last = 0;
  /// The one that was declared last.
  std::chrono::seconds age = {};
};

std::map<Space, ShortEra> short_eras(Engine& engine, const State& state) {
  std::map<Space, ShortEra> eras;
  for (StoreCursor schemas(state.view, KeyRange::starting_with(spaces::schemas)); schemas.valid();
       schemas.advance()) {
    const Revision revision = revision_in(schemas.key());
    for (auto& [table, era] : eras) era.last = std::min(era.last, revision);
    const auto catalog = engine.catalogs().at(state.view, revision);
    for (const StoredTable& table : catalog->tables()) {
      if (!table.definition->history) continue;
      ShortEra& era = eras.try_emplace(table.space, ShortEra{.begun = revision}).first->second;
      era.last = state.head.revision;
      era.age = *table.definition->history;
    }
  }
  return eras;
}

bool waits_for(const State& state, Space table, const ConsumerPosition& consumer) {
  if (consumer.position.revision < state.head.floor) return false;
  const auto note = state.view.find(note_key(consumer.name, ignored_tables_note));
  return !note || !ignores_table(note->data, *state.catalog->table_in(table).definition);
}

/// No further than any consumer that the table waits for has read.
Revision held_back(const State& state, Space table, Revision through) {
  for (const ConsumerPosition& consumer : consumers_in(state.view)) {
    if (waits_for(state, table, consumer)) through = std::min(through, consumer.position.revision);
  }
  return through;
}

/// The table's last change after `after` and up to `through`, or 0. It does not look inside a pack,
/// and so may give a later revision than that.
Revision last_change_between(Engine& engine, const State& state, Space table, Revision after,
                             Revision through) {
  Revision last = 0;
  for (Revision next = after + 1; next <= through;) {
    const FoundRecord found = find_record(engine, state, next, no_change);
    if (const auto& pack = found.segment()->pack) {
      for (const ShortSpan& span : pack->short_spans()) {
        if (span.table == table && span.first <= through && span.last >= next) last = span.last;
      }
      next = pack->summary().last_revision + 1;
      continue;
    }
    FrameReader frames(engine.segments(), found.place());
    while (next <= through && frames.place() < found.segment()->end) {
      const Frame frame = frames.next(next);
      if (frame.record.empty()) continue;
      const format::Record& record = record_in(frame.record);
      for_each_change_in(record, [&](const format::Change& change, Link link) {
        if (change.table_id() == table) last = link.revision;
      });
      next = record.revision() + 1;
    }
  }
  return last;
}

/// `due` follows from the schema of that revision.
void log_expiry(Engine& engine, const Horizon& due, Revision schema_revision) {
  store_setting(engine, Horizon::key(), LogWriter::Space::position,
                [&](const State& state) -> std::optional<std::string> {
                  // A migration may just have made a history longer.
                  if (state.head.schema_revision != schema_revision) return std::nullopt;
                  Horizon horizon(state.view);
                  for (const StoredTable& table : state.catalog->tables_in_history()) {
                    // A consumer may have been added since `due` was worked out.
                    const Revision through = due.expired_through(table.space);
                    horizon.raise(table.space, held_back(state, table.space, through),
                                  due.last_lost(table.space));
                  }
                  return horizon.tables().empty() ? std::nullopt : std::optional(horizon.setting());
                });
}

}  // namespace

void raise_by_age(Horizon& horizon, Engine& engine, const State& state,
                  const std::function<ClockWatch()>& watch, std::chrono::seconds grace) {
  std::optional<ClockWatch> watched;
  for (const auto& [table, era] : short_eras(engine, state)) {
    const Revision floor = std::max(era.begun, horizon.floor_of(table));
    if (era.last <= floor) continue;
    if (!watched) watched = watch();
    const Revision through = held_back(
        state, table, std::min(era.last, last_older_than(engine, state, *watched, era.age, grace)));
    if (through <= floor) continue;
    horizon.raise(table, through, last_change_between(engine, state, table, floor, through));
  }
}

void expire_short_histories(Engine& engine) {
  Revision schema_revision = 0;
  const std::optional<Horizon> due = despite_trims(engine, [&] {
    const State state = engine.published_state();
    schema_revision = state.head.schema_revision;
    Horizon aged(state.view);
    raise_by_age(aged, engine, state, [&] { return watch_clock(engine, state); });
    return aged != Horizon(state.view) ? std::optional(std::move(aged)) : std::nullopt;
  });
  if (due) log_expiry(engine, *due, schema_revision);
}

}  // namespace wakedb::detail
