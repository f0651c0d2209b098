#include <wakedb/wakedb.h>

#include <iostream>

#include "tasks.wakedb.h"

int main() {
  const auto db = wakedb::Database::open("state", app::schema());
  auto feed = wakedb::subscribe(db, {.topics = {"Task"}});

  for (const char* owner : {"ana", "bo"}) {
    db.write({.type = "Assigned", .actor = "planner"},
             [&](wakedb::WriteTxn& txn) { txn.put(app::tasks, {.id = 7, .owner = owner}); });
  }
  while (const auto batch = feed.next(wakedb::Wait::none())) {
    for (const auto& event : *batch) std::cout << wakedb::to_json(event.row()) << '\n';
  }
  const auto past = db.snapshot_at(1);
  std::cout << "At revision 1: " << past.get(app::tasks, 7)->owner() << '\n';
}
