// A user's program, which ./run builds outside the checkout. It reaches each layer of the library,
// and has an exception cross the library's edge in each direction.

#include <wakedb/database.h>
#include <wakedb/subscription.h>
#include <wakedb/version.h>

#include <iostream>

#include "tasks.wakedb.h"

namespace {

struct ChangeOfMind {};

void assign(const wakedb::Database& db, const char* owner) {
  db.write({.type = app::AssignTask},
           [&](wakedb::WriteTxn& txn) { txn.put(app::tasks, {.id = 7, .owner = owner}); });
}

void use(const wakedb::Database& db) {
  auto feed = wakedb::subscribe(db, {.topics = {{"Task", "7"}}});
  for (const char* owner : {"ana", "bo"}) {
    assign(db, owner);
    const auto batch = feed.next(std::stop_token());
    for (const auto& event : *batch) {
      std::cout << "event " << event.after(app::tasks)->owner() << '\n';
    }
  }

  const auto past = db.snapshot_at(1);
  std::cout << "at first " << past.get(app::tasks, 7)->owner() << '\n';

  try {
    db.write({.type = app::AssignTask},
             [](wakedb::WriteTxn& txn) { txn.insert(app::tasks, {.id = 7}); });
  } catch (const wakedb::Error&) {
    std::cout << "refused\n";
  }
  try {
    db.write({.type = app::AssignTask}, [](wakedb::WriteTxn&) { throw ChangeOfMind(); });
  } catch (const ChangeOfMind&) {
    std::cout << "aborted\n";
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  std::cout << "wakedb " WAKEDB_VERSION "\n";
  use(wakedb::Database::open(argv[1], app::schema()));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
