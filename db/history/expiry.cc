#include "history/expiry.h"

#include <wakedb/detail/ignored_tables.h>

#include <algorithm>
#include <map>

#include "history/despite_trims.h"
#include "history/retention.h"
#include "txn/consumer_keys.h"
#include "txn/horizon.h"
#include "txn/settings.h"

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
  return !note || !ignores_table(note->data, state.catalog->table_in(table).definition->name);
}

/// Empty if no table's floor rises.
std::optional<Horizon> raised(const State& state, const std::map<Space, Revision>& wanted) {
  const std::vector<ConsumerPosition> consumers = consumers_in(state.view);
  Horizon horizon(state.view);
  bool rises = false;
  for (auto [table, through] : wanted) {
    for (const ConsumerPosition& consumer : consumers) {
      if (waits_for(state, table, consumer))
        through = std::min(through, consumer.position.revision);
    }
    if (through <= horizon.floor_of(table)) continue;
    horizon.set(table, through);
    rises = true;
  }
  return rises ? std::optional(horizon) : std::nullopt;
}

void expire_what_is_due(Engine& engine) {
  std::map<Space, Revision> wanted;
  {
    const State state = engine.published_state();
    const Horizon horizon(state.view);
    std::optional<ClockWatch> watch;
    for (const auto& [table, era] : short_eras(engine, state)) {
      if (era.last <= std::max(era.begun, horizon.floor_of(table))) continue;
      if (!watch) watch = watch_clock(engine, state);
      const Revision through = std::min(era.last, last_older_than(engine, state, *watch, era.age));
      if (through > era.begun) wanted[table] = through;
    }
    if (wanted.empty() || !raised(state, wanted)) return;
  }

  Place end = 0;
  {
    Engine::Writer writer(engine);
    // A consumer may have been added meanwhile.
    const std::optional<Horizon> horizon = raised(writer.state(), wanted);
    if (!horizon) return;
    const std::string value = horizon->setting();
    Settings settings(writer.state().view);
    settings.set(Horizon::key(), value);
    flatbuffers::FlatBufferBuilder builder;
    const Payload payload{.bookkeeping = settings.encode(builder)};
    // The frame may begin the next segment. If this process dies now, readers go on looking for it
    // until the log gets that far.
    std::atomic<Place>& expiry_end = engine.control().expiry_end;
    expiry_end = engine.segments().containing(writer.state().head.end)->end + frame_bytes(payload);
    expiry_end = end = writer.append(payload, LogWriter::Space::position);
  }
  engine.settle(end);
}

}  // namespace

void expire_short_histories(Engine& engine) {
  despite_trims(engine, [&] { expire_what_is_due(engine); });
}

}  // namespace wakedb::detail
