#include "placement.h"

#include <cstddef>
#include <string>
#include <vector>

#include "scheduler.wakedb.h"

namespace scheduler {
namespace {

// The node with the most free slots, or "" if all are full or down.
std::string roomiest_node(const wakedb::Reader& state) {
  std::string best;
  std::size_t most_free = 0;
  for (const auto node : state.scan(nodes)) {
    const std::size_t used = state.scan(jobs.by_node, node.name()).count();
    if (node.up() && node.slots() > used + most_free) {
      best = node.name();
      most_free = node.slots() - used;
    }
  }
  return best;
}

// It looks at how things are now, and not at what happened, so running it twice does no harm.
wakedb::Outcome place(const wakedb::Attempt& attempt) {
  attempt.write({.type = PlaceJob}, [&](wakedb::WriteTxn& txn) {
    const auto job = txn.get(jobs, attempt.key);
    if (!job) return;
    const auto node = txn.get(nodes, job->node());
    if (node && node->up()) return;
    txn.put(jobs, {.name = attempt.key, .node = roomiest_node(txn)});
  });
  return wakedb::Outcome::done();
}

std::vector<std::string> jobs_affected_by(const wakedb::Database& db, const wakedb::Event& event) {
  if (const auto job = event.after(jobs)) return {std::string(job->name())};

  // A node has changed or a job has gone. Either may free a slot for the jobs that are waiting.
  std::vector<std::string> names;
  const auto snapshot = db.snapshot();
  if (const auto node = event.row(nodes)) {
    for (const auto job : snapshot.scan(jobs.by_node, node->name())) names.emplace_back(job.name());
  }
  for (const auto job : snapshot.scan(jobs.by_node, "")) names.emplace_back(job.name());
  return names;
}

}  // namespace

wakedb::Reconciler start_placement(const wakedb::Database& db) {
  return {db,
          {.name = "placement",
           .topics = {"Job", "Node"},
           .keys = [db](const wakedb::Event& event) { return jobs_affected_by(db, event); },
           .reconcile = place}};
}

}  // namespace scheduler
