# The autoscaler is no part of the library, and uses it as any other program would.
add_library(wakedb_autoscale STATIC
  admission.cc
  autoscaler.cc
  convergence.cc
  executor.cc
  group_records.cc
  observation.cc
  planner.cc
  providers.cc
  row_forms.cc
  step_text.cc
)
wakedb_add_schema(wakedb_autoscale autoscale.fbs)
target_include_directories(wakedb_autoscale PUBLIC include)
target_link_libraries(wakedb_autoscale PUBLIC wakedb::wakedb PRIVATE fmt::fmt)
