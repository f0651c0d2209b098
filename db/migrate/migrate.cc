#include "migrate/migrate.h"

#include <wakedb/detail/evolution.h>

#include <filesystem>

#include "migrate/index_build.h"
#include "migrate/new_indexes.h"
#include "txn/commit.h"
#include "txn/schema_fit.h"

namespace wakedb::detail {
namespace {

/// A program's schema is newer if it has every field of the database's, and declares something that
/// the database has never had. So no two programs can take turns at migrating.
bool is_newer(Engine& engine, const State& state, const Schema& program) {
  const Schema& present = state.catalog->schema();
  if (program == present) return false;
  const Differences found = differences(present, program);
  if (found.obstacles.size() > found.dropped_names) return false;
  std::vector<Schema> known;
  for (StoreCursor logged(state.view, KeyRange::starting_with(spaces::schemas)); logged.valid();
       logged.advance()) {
    known.push_back(engine.catalogs().at(state.view, revision_in(logged.key()))->schema());
  }
  return declares_anything_new(program, known);
}

/// Throws ErrorCode::schema_mismatch if the program can neither run nor migrate.
bool needs_migration(Engine& engine, const State& state, const Schema& program,
                     const Options& options) {
  const Schema& present = state.catalog->schema();
  const std::string& path = engine.location().path;
  if (!is_newer(engine, state, program)) {
    check_can_run(present, program, path);
    return false;
  }
  check_can_follow(present, program, /*allow_drop=*/true, path);
  if (!options.allow_drop) check_loses_nothing(present, program, path);
  if (!options.migrate || options.read_only) demand_migration(present, program, path);
  return true;
}

Migration rehearse(Engine& engine, const Schema& schema, const MigrationOptions& options) {
  const State state = engine.published_state();
  check_can_follow(state.catalog->schema(), schema, options.allow_drop, engine.location().path);
  const Catalog next(schema, state.head.next_revision(), state.catalog.get());
  const std::string directory = engine.directory().frozen()
                                    ? std::filesystem::temp_directory_path().string()
                                    : engine.location().path;
  Meter meter(options.progress);
  NewIndexes(*state.catalog, next, [&] {
    return state.view;
  }).build(state.view, directory, [](const std::vector<IndexEdit>&) {}, meter);
  meter.finish();
  return {state.head.revision, state.catalog->schema().changes_to(schema)};
}

/// `is_wanted` has the last word, once no other migration is under way.
Migration migrate_if(Engine& engine, const Schema& schema, const MigrationOptions& options,
                     const std::function<bool(const State&)>& is_wanted) {
  SchemaLock lock(engine);
  Migration result;
  {
    const State state = lock.state();
    if (!is_wanted(state)) return {state.head.revision, {}};
    engine.directory().refuse_if_replica();
    check_can_follow(state.catalog->schema(), schema, options.allow_drop, engine.location().path);
    result.changes = state.catalog->schema().changes_to(schema);
  }
  const auto append = [&](Engine::Writer& writer) {
    const State& state = writer.state();
    result.revision = state.head.next_revision();
    const Catalog next(schema, result.revision, state.catalog.get());
    flatbuffers::FlatBufferBuilder record;
    finish_record(record, state.head, {.actor = options.actor, .reason = options.reason},
                  engine.location().clock.now(), {.schema_change = next.encode(record)});
    return writer.append({.record = view_of(record)});
  };
  Meter meter(options.progress);
  try {
    engine.settle(lock.log(schema, meter, append));
  } catch (const Error& error) {
    // The refusal may rest on commits that a crash could still take back.
    if (error.code() == ErrorCode::unique_violation) engine.settle(engine.control().written);
    throw;
  }
  meter.finish();
  return result;
}

bool has_dropped_an_index(const Catalog& before, const Catalog& after) {
  return std::ranges::any_of(before.tables(), [&](const StoredTable& table) {
    const std::vector<Space>& kept = after.table_in(table.space).index_spaces;
    return std::ranges::any_of(table.index_spaces,
                               [&](Space index) { return std::ranges::count(kept, index) == 0; });
  });
}

}  // namespace

Migration migrate(Engine& engine, const Schema& schema, const MigrationOptions& options) {
  if (options.dry_run) return rehearse(engine, schema, options);
  std::shared_ptr<const Catalog> before;
  Migration result = migrate_if(engine, schema, options, [&](const State& state) {
    before = state.catalog;
    return before->schema() != schema;
  });
  // The background would do this in time, but the caller may be a command that ends here.
  engine.errors().attempt(BackgroundTask::fold, [&] {
    if (!has_dropped_an_index(*before, *engine.published_state().catalog)) return;
    engine.folds().fold();
    engine.folds().sweep();
  });
  return result;
}

void admit_program(Engine& engine, const Schema& schema, const Options& options) {
  if (schema.messages().empty()) engine.allow_any_type();
  const auto is_wanted = [&](const State& state) {
    return needs_migration(engine, state, schema, options);
  };
  if (!is_wanted(engine.published_state())) return;
  migrate_if(engine, schema,
             {.actor = options.migration_actor,
              .reason = "opened by a program with a newer schema",
              .allow_drop = options.allow_drop},
             is_wanted);
}

}  // namespace wakedb::detail
