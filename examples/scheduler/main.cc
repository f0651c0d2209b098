// A small job scheduler. docs/tutorial.md walks through it.

#include <wakedb/database.h>
#include <wakedb/reconciler.h>
#include <wakedb/subscription.h>

#include <exception>
#include <iostream>
#include <string>

#include "placement.h"
#include "printing.h"
#include "scheduler.wakedb.h"

namespace scheduler {
namespace {

void run(const std::string& directory) {
  const auto db = wakedb::Database::create(directory, schema());
  auto feed = wakedb::subscribe(db, {.topics = {"Job", "Node"}});
  auto placement = start_placement(db);

  // Lets the reconciler react to a transaction, and prints the events of both.
  const auto show = [&](const char* title) {
    placement.wait_settled();
    std::cout << title << '\n';
    print_new_events(feed);
    std::cout << '\n';
  };

  db.write({.type = AddNode, .actor = "ana"}, [](wakedb::WriteTxn& txn) {
    txn.insert(nodes, {.name = "alder", .slots = 2, .token = "hunter2"});
    txn.insert(nodes, {.name = "birch", .slots = 2, .token = "swordfish"});
  });
  show("Two nodes join, in one transaction. Their secret tokens are in no event.");

  db.write({.type = SubmitJob, .actor = "bo", .reason = "release 1.4"}, [](wakedb::WriteTxn& txn) {
    for (const char* name : {"api", "backup", "web"}) txn.insert(jobs, {.name = name});
  });
  show("Three jobs are submitted, and the reconciler places them.");

  db.write({.type = FailNode, .actor = "monitor", .reason = "no heartbeat"},
           [](wakedb::WriteTxn& txn) {
             txn.update(nodes, "alder", [](Node& node) { node.up = false; });
           });
  show("alder goes down. One of its jobs moves, and the other has to wait for a slot.");

  db.write({.type = FinishJob, .actor = "birch"},
           [](wakedb::WriteTxn& txn) { txn.erase(jobs, "backup"); });
  show("The backup finishes, which frees a slot.");

  placement.stop();

  std::cout << "The cluster now, from a snapshot:\n";
  print_nodes(db);
  std::cout << "\nHow the job \"web\" got there, from the log:\n";
  print_history(db, "web");
}

}  // namespace
}  // namespace scheduler

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::cerr << "usage: wakedb-tutorial DIRECTORY\n"
                 "Runs a small job scheduler in a new database there.\n";
    return 2;
  }
  try {
    scheduler::run(argv[1]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "wakedb-tutorial: " << error.what() << '\n';
    return 1;
  }
}
