// Writes the story into a new database, in today's format: the way to make the sample of a new one.

#include <wakedb/wakedb.h>

#include <iostream>

#include "format/story.h"
#include "support/files.h"
#include "support/manual_clock.h"

namespace wakedb::testing {
namespace {

void take(const Database& db, const story::Step& step) {
  if (step.writes.empty()) {
    db.migrate(Schema::load(data_path("format-1/second.fbs")),
               {.actor = step.actor, .reason = step.reason});
    return;
  }
  db.write({step.type, step.actor, step.reason, step.index}, [&](WriteTxn& txn) {
    const Schema schema = txn.schema();
    for (const story::Write& write : step.writes) {
      const TableDef& table = schema.table(write.table);
      const RowBuffer given =
          write.row.empty() ? key_from_json(table, write.key) : row_from_json(table, write.row);
      if (write.row.empty()) {
        txn.erase(table, given.row());
      } else {
        txn.put(given.row());
      }
    }
  });
}

void run_consumer(const Database& db) {
  auto counter = Consumer::open(db, {.name = "counter", .to = db.revision()}).value();
  while (counter.next()) counter.acknowledge();
  counter.flush();
  db.write({}, [](WriteTxn& txn) { txn.set_note("counter", std::string("a\0b", 3), "noted"); });
}

void run_reconciler(const Database& db) {
  const auto place = [](const std::string& key) {
    if (key == "api/3") return Outcome::terminal("no room");
    return key == "api/4" ? Outcome::requeue_after(std::chrono::hours(1)) : Outcome::done();
  };
  Reconciler placer(db, {.name = "placer", .topics = {"Task"}, .reconcile = place});
  placer.wait_attempted();
  placer.stop();
}

void write_story(const std::string& path) {
  ManualClock clock;
  const Database db = Database::create(path, Schema::load(data_path("format-1/first.fbs")),
                                       {.segment_bytes = 32 << 10, .clock = &clock});
  for (Revision revision = 1; revision < story::steps().size(); ++revision) {
    // The time of day alone moves, so that no fold comes of the database's being idle.
    clock.skew(story::time_of(revision) - ManualClock::start);
    take(db, story::steps()[revision]);
    if (revision == story::consumer_revision) run_consumer(db);
    if (revision == story::reconciler_revision) run_reconciler(db);
    if (revision == story::last_folded) db.trim(story::floor, {.actor = "janitor"});
  }
  db.set_retention({.max_bytes = 1U << 30U, .cap_bytes = 1U << 31U});
  db.write({.index = story::last_index}, [](WriteTxn&) {});
  db.close();
}

}  // namespace
}  // namespace wakedb::testing

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: write_story NEW");
  wakedb::testing::write_story(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
