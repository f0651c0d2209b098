#include "sample.h"

#include <chrono>

#include "support/manual_clock.h"
#include "tasks.wakedb.h"

namespace wakedb::testing {

Database create_sample(const std::string& path) {
  ManualClock clock;
  clock.skew(parse_time("2025-03-03T10:00:00Z").value() - ManualClock::start);
  const auto db = Database::create(path, app::schema(), {.clock = &clock});
  db.write({.type = app::AddTask, .actor = "bo"}, [](WriteTxn& txn) {
    txn.insert(app::tasks, {.project = "api", .id = 1, .owner = "al"});
    txn.insert(app::tasks, {.project = "web", .id = 6});
    txn.insert(app::tasks, {.project = "web",
                            .id = 7,
                            .owner = "bo",
                            .tags = {{"bug"}},
                            .token = "hunter2",
                            .notes = "Steps:\nrestart the server"});
    txn.insert(app::tasks, {.project = "web", .id = 9, .owner = "bo"});
  });
  clock.advance(std::chrono::days(1));
  db.write({.type = app::AssignTask, .actor = "ana", .reason = "ticket 12"}, [](WriteTxn& txn) {
    txn.update(app::tasks, "web", 7, [](app::Task& task) {
      task.owner = "ana";
      task.tags->emplace_back("urgent");
      task.token = "swordfish";
      task.notes = "Steps:\ndrain, then restart the server";
    });
  });
  clock.advance(std::chrono::days(1));
  db.write({.type = app::AssignTask, .actor = "bo"}, [](WriteTxn& txn) {
    txn.update(app::tasks, "web", 9, [](app::Task& task) { task.owner = "cy"; });
  });
  db.close();
  return Database::open(path);
}

}  // namespace wakedb::testing
