#include "printing.h"

#include <wakedb/json.h>

#include <iomanip>
#include <iostream>
#include <optional>
#include <string>

#include "scheduler.wakedb.h"

namespace scheduler {
namespace {

std::string whereabouts(const std::optional<JobView>& job) {
  if (!job) return "(none)";
  return job->node().empty() ? "waiting" : std::string(job->node());
}

std::ostream& print_revision(wakedb::Revision revision) {
  return std::cout << "  rev " << std::left << std::setw(4) << revision;
}

}  // namespace

void print_new_events(wakedb::Subscription& feed) {
  while (const auto batch = feed.next(wakedb::Wait::none())) {
    for (const wakedb::Event& event : *batch) {
      print_revision(event.revision())
          << std::setw(14) << event.type() << wakedb::to_json(event.row()) << '\n';
    }
  }
}

void print_nodes(const wakedb::Database& db) {
  const auto snapshot = db.snapshot();
  for (const auto node : snapshot.scan(nodes)) {
    std::cout << "  " << std::left << std::setw(7) << node.name() << (node.up() ? "up: " : "down");
    for (const auto job : snapshot.scan(jobs.by_node, node.name())) std::cout << ' ' << job.name();
    std::cout << '\n';
  }
}

void print_history(const wakedb::Database& db, std::string_view job_name) {
  for (const wakedb::RowVersion& version : db.history(jobs, job_name)) {
    const wakedb::Transaction& transaction = version.transaction;
    const wakedb::Change change = version.change();
    print_revision(transaction.revision())
        << std::setw(20)
        << whereabouts(change.before(jobs)) + " -> " + whereabouts(change.after(jobs)) << "by "
        << transaction.actor();
    if (!transaction.reason().empty()) std::cout << " (" << transaction.reason() << ')';
    std::cout << '\n';
  }
}

}  // namespace scheduler
