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
  auto log = db.read_log(0);
  while (const auto transaction = log.next(wakedb::Wait::none())) {
    for (const wakedb::Change change : transaction->changes()) {
      const auto before = change.before(jobs);
      const auto after = change.after(jobs);
      const auto job = after ? after : before;
      if (!job || job->name() != job_name) continue;
      print_revision(transaction->revision())
          << std::setw(20) << whereabouts(before) + " -> " + whereabouts(after) << "by "
          << transaction->actor();
      if (!transaction->reason().empty()) std::cout << " (" << transaction->reason() << ')';
      std::cout << '\n';
    }
  }
}

}  // namespace scheduler
