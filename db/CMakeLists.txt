set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
add_custom_command(
  OUTPUT "${generated}/record_generated.h"
  COMMAND flatbuffers::flatc --cpp --scoped-enums -o "${generated}" log/record.fbs
  DEPENDS log/record.fbs
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")

wakedb_add_layer(wakedb_db
  "${generated}/record_generated.h"
  database.cc
  log_query.cc
  services.cc
  stats.cc
  copy/backup.cc
  copy/backup_evidence.cc
  copy/bookkeeping_copy.cc
  copy/compact.cc
  copy/floor_copy.cc
  copy/log_mending.cc
  copy/losses.cc
  copy/rebuild.cc
  copy/replay.cc
  copy/replica.cc
  copy/salvaged_tables.cc
  copy/tables_copy.cc
  copy/tables_replacement.cc
  history/clock_watch.cc
  history/condense.cc
  history/diff.cc
  history/housekeeping.cc
  history/log_tail.cc
  history/mended_links.cc
  history/past.cc
  history/record_finder.cc
  history/retention.cc
  history/time_search.cc
  history/transaction.cc
  history/trim.cc
  log/frame.cc
  log/frame_reader.cc
  log/log_writer.cc
  log/recovery.cc
  log/reserve.cc
  log/segment.cc
  log/spare_segment.cc
  log/syncer.cc
  migrate/create.cc
  migrate/index_builder.cc
  migrate/migrate.cc
  migrate/record_check.cc
  os/clock.cc
  os/control.cc
  os/descriptor.cc
  os/directory.cc
  os/disk_space.cc
  os/error_reporter.cc
  os/file_header.cc
  os/file_system.cc
  os/fork_guard.cc
  os/hash.cc
  os/lock_file.cc
  os/lock_wait.cc
  os/mapping_watch.cc
  os/ready_signal.cc
  os/system_error.cc
  os/time_text.cc
  os/wake_word.cc
  os/worker.cc
  store/checkpoint.cc
  store/free_pages.cc
  store/key_order.cc
  store/keys.cc
  store/layer_cursor.cc
  store/lmdb_environment.cc
  store/lmdb_lock_file.cc
  store/lookup_cache.cc
  store/mapped_tables.cc
  store/meta_pages.cc
  store/page_check.cc
  store/pages.cc
  store/pinned_version.cc
  store/salvage.cc
  store/store_view.cc
  store/stored_entry.cc
  store/tree_cursor.cc
  store/versioned_map.cc
  store/write_guard.cc
  txn/catalog.cc
  txn/change.cc
  txn/clock_leaps.cc
  txn/commit.cc
  txn/consumer_keys.cc
  txn/engine.cc
  txn/file_releaser.cc
  txn/fold.cc
  txn/fold_scheduler.cc
  txn/follower.cc
  txn/live_tables.cc
  txn/own_writes.cc
  txn/positions.cc
  txn/reader.cc
  txn/row_cursors.cc
  txn/row_entries.cc
  txn/scan.cc
  txn/schema_fit.cc
  txn/settings.cc
  txn/shared_consumers.cc
  txn/sound_frames.cc
  txn/spare_schemas.cc
  txn/write_set.cc
  txn/write_txn.cc
  verify/bare_log.cc
  verify/entry_names.cc
  verify/held_database.cc
  verify/log_map.cc
  verify/log_walk.cc
  verify/verify.cc
  verify/verify_bookkeeping.cc
  verify/verify_indexes.cc
  verify/verify_rows.cc
)
target_include_directories(wakedb_db PRIVATE "${generated}")
target_link_libraries(wakedb_db
  PUBLIC wakedb_schema Threads::Threads
  PRIVATE flatbuffers::flatbuffers fmt::fmt PkgConfig::xxhash wakedb::lmdb)

# Some builds of xxHash can choose the processor's widest vector instructions at run time.
include(CheckCXXSymbolExists)
block()
  set(CMAKE_REQUIRED_LIBRARIES PkgConfig::xxhash)
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_symbol_exists(XXH3_64bits_withSeed_dispatch xxh_x86dispatch.h WAKEDB_XXH3_DISPATCH)
endblock()
if(WAKEDB_XXH3_DISPATCH)
  set_property(SOURCE os/hash.cc PROPERTY COMPILE_DEFINITIONS WAKEDB_XXH3_DISPATCH)
endif()
