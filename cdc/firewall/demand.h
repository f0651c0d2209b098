#pragma once

#include <wakedb/database.h>

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "topology.h"

namespace wakedb::firewall {

/// What all machines want together, kept up to date by counting who wants each port.
///
/// It reads the log itself, exactly as far as the revision that it is asked about. Going by the
/// events that a reconciler has seen so far could count a moving unit on neither of its machines.
/// One thread at a time may use it.
class Demand {
 public:
  explicit Demand(Database db) : db_(std::move(db)) {}

  /// Reads only the machines affected since the last call, whose revision must not be later. The
  /// result lives until the next call.
  const Wants& at(const Topology& topology);

 private:
  std::optional<Names> affected_since(Position last, const Topology& topology) const;
  void recount(const std::string& machine, const Topology& topology);

  Database db_;
  std::optional<Position> counted_;
  std::map<std::string, Wants> by_machine_;
  std::map<Port, std::size_t> machines_wanting_;
  Wants total_;
};

}  // namespace wakedb::firewall
