#pragma once

#include <wakedb/event.h>
#include <wakedb/log_query.h>

#include <vector>

#include "values/rows.h"

namespace wakedb::c {

/// An event as C sees it. The event must outlive it, and it must not move after show().
class ShownEvent {
 public:
  const wakedb_event* show(const Event& event, const wakedb_table* table);

 private:
  Face<wakedb_event> face_;
  Images images_;
  std::vector<wakedb_bytes> filter_keys_;
};

/// These make results.
const wakedb_batch* show_batch(const Batch& batch, bool starts_snapshot, Tables& tables);
const wakedb_log_entry* show_entry(const LogEntry& entry, Tables& tables);

}  // namespace wakedb::c
