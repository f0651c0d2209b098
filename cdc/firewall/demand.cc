#include "demand.h"

#include <wakedb/subscription.h>

#include <utility>

namespace wakedb::firewall {

const Wants& Demand::at(const Topology& topology) {
  // If this call throws half way, the next one starts afresh.
  const std::optional<Position> last = std::exchange(counted_, std::nullopt);
  std::optional<Names> affected = last ? affected_since(*last, topology) : std::nullopt;
  if (!affected) {
    by_machine_.clear();
    machines_wanting_.clear();
    total_ = {};
    affected = topology.all_machines();
  }
  // A mistake belongs to a unit, which may have moved from one of these machines to another.
  for (const std::string& machine : *affected) {
    const auto old = by_machine_.find(machine);
    if (old == by_machine_.end()) continue;
    for (const std::string& mistake : old->second.mistakes) total_.mistakes.erase(mistake);
  }
  for (const std::string& machine : *affected) recount(machine, topology);
  counted_ = topology.position();
  return total_;
}

// Empty if the log no longer reaches back that far, or a change in it was erased.
std::optional<Names> Demand::affected_since(Position last, const Topology& topology) const {
  Names affected;
  const Revision now = topology.position().revision;
  if (now == last.revision) return affected;
  try {
    Subscription changes =
        subscribe(db_, {.start = Start::after(last), .complete = true, .to = now});
    while (const MaybeBatch batch = changes.next()) {
      if (!batch->erased_topics().empty()) return std::nullopt;
      for (const Event& event : *batch) {
        if (event.past_erased()) return std::nullopt;
        topology.add_affected(event, affected);
      }
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::trimmed) throw;
    return std::nullopt;
  }
  return affected;
}

void Demand::recount(const std::string& machine, const Topology& topology) {
  Wants wants;
  topology.add_wants(machine, wants);
  const PortChange change = diff(by_machine_[machine].ports, wants.ports);
  for (const Port port : change.open) {
    if (machines_wanting_[port]++ == 0) total_.ports.insert(port);
  }
  for (const Port port : change.close) {
    if (--machines_wanting_[port] == 0) total_.ports.erase(port);
  }
  total_.mistakes.insert(wants.mistakes.begin(), wants.mistakes.end());

  if (wants.ports.empty() && wants.mistakes.empty()) {
    by_machine_.erase(machine);
  } else {
    by_machine_[machine] = std::move(wants);
  }
}

}  // namespace wakedb::firewall
