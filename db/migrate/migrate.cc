#include "migrate/migrate.h"

#include <wakedb/detail/evolution.h>

#include "migrate/index_builder.h"
#include "txn/commit.h"
#include "txn/schema_fit.h"

namespace wakedb::detail {
namespace {

/// Whether `schema` is the database's, one that it had before, or one that lacks something it has.
/// Throws ErrorCode::schema_mismatch if it does not fit at all.
bool is_no_newer(Engine& engine, const State& state, const Schema& schema) {
  const Schema& current = state.catalog->schema();
  if (schema == current) return true;
  if (is_older(schema, current, engine.location().path)) return true;
  if (!schema.obstacles_to(current).empty()) return false;
  // Only an explicit migration may bring a secret into view.
  if (data_of(with_secrets_of(schema, current)) != data_of(schema)) return true;
  // Or change how long history is kept: if this program is the older one, that destroys some.
  for (const TableDef& table : current.tables()) {
    if (schema.table(table.name).history != table.history) return true;
  }
  // They differ only in indexes and attributes, which do not tell which came first.
  for (StoreCursor earlier(state.view, KeyRange::starting_with(spaces::schemas)); earlier.valid();
       earlier.advance()) {
    if (engine.catalogs().at(state.view, revision_in(earlier.key()))->schema() == schema)
      return true;
  }
  return false;
}

Migration rehearse(Engine& engine, const Schema& schema) {
  const State state = engine.published_state();
  check_can_follow(state.catalog->schema(), schema, engine.location().path);
  const NewIndexes checked(state.view, *state.catalog, Catalog(schema, 0, state.catalog.get()));
  return {state.head.revision, state.catalog->schema().changes_to(schema)};
}

/// `is_wanted` has the last word, under the writer lock.
Migration migrate_if(Engine& engine, const Schema& schema, const MigrationOptions& options,
                     const std::function<bool(const State&)>& is_wanted) {
  Migration result;
  Place end = 0;
  try {
    Engine::Writer writer(engine);
    const State& state = writer.state();
    result.revision = state.head.revision;
    end = state.head.end;
    if (is_wanted(state)) {
      engine.directory().refuse_if_replica();
      check_can_follow(state.catalog->schema(), schema, engine.location().path);
      result = {state.head.next_revision(), state.catalog->schema().changes_to(schema)};
      const Catalog next(schema, result.revision, state.catalog.get());
      flatbuffers::FlatBufferBuilder record;
      finish_record(record, state.head, {.actor = options.actor, .reason = options.reason},
                    engine.location().clock.now(), {.schema_change = next.encode(record)});
      end = log_schema(engine, writer, next, view_of(record));
    }
  } catch (const Error&) {
    // The refusal may rest on commits that a crash could still take back.
    engine.settle(end);
    throw;
  }
  engine.settle(end);
  return result;
}

}  // namespace

Migration migrate(Engine& engine, const Schema& schema, const MigrationOptions& options) {
  if (options.dry_run) return rehearse(engine, schema);
  return migrate_if(engine, schema, options,
                    [&](const State& state) { return state.catalog->schema() != schema; });
}

void admit_program(Engine& engine, const Schema& schema, const Options& options) {
  if (schema.messages().empty()) engine.allow_any_type();
  const auto is_newer = [&](const State& state) { return !is_no_newer(engine, state, schema); };
  {
    const State state = engine.published_state();
    if (!is_newer(state)) return;
    if (!options.migrate || options.read_only) {
      demand_migration(state.catalog->schema(), schema, engine.location().path);
    }
  }
  migrate_if(
      engine, schema,
      {.actor = options.migration_actor, .reason = "opened by a program with a newer schema"},
      is_newer);
}

Place log_schema(Engine& engine, Engine::Writer& writer, const Catalog& next,
                 std::string_view record) {
  const State& state = writer.state();
  if (next.next_space() > state.catalog->next_space()) {
    const NewIndexes indexes(state.view, *state.catalog, next);
    engine.folds().change_checkpoint(
        [&](CheckpointWriter& checkpoint) { indexes.write(checkpoint); });
  }
  return writer.append({.record = record});
}

}  // namespace wakedb::detail
