add_library(wakedb_cdc
  events/batch_builder.cc
  events/bookkeeper.cc
  events/consumer.cc
  events/consumer_notes.cc
  events/consumer_status.cc
  events/event.cc
  events/event_json.cc
  events/event_plan.cc
  events/filter.cc
  events/mapper.cc
  events/snapshot_batches.cc
  events/subscription.cc
  events/wanted_values.cc
  reconcile/backoff.cc
  reconcile/progress.cc
  reconcile/rate_limiter.cc
  reconcile/reconciler.cc
  reconcile/runtime.cc
  reconcile/work_board.cc
  reconcile/work_queue.cc
)
target_include_directories(wakedb_cdc PUBLIC include PRIVATE .)
target_link_libraries(wakedb_cdc PUBLIC wakedb_db Threads::Threads PRIVATE fmt::fmt)

# The one target that users link. It brings db and schema with it.
add_library(wakedb::wakedb ALIAS wakedb_cdc)
