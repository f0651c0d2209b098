#pragma once

#include <wakedb/event.h>
#include <wakedb/snapshot.h>

#include <atomic>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "firewall/ports.h"

namespace wakedb::firewall {

using Names = std::set<std::string, std::less<>>;

struct Wants {
  PortSet ports = {};
  /// A sentence about each unit that has a malformed port.
  std::set<std::string> mistakes = {};
};

/// Answers questions about machines, services and units at one revision, reading only the rows
/// concerned. One thread at a time may use it.
class Topology {
 public:
  /// Adds to `rows_read`, which must outlive it.
  Topology(Snapshot snapshot, std::atomic<std::uint64_t>& rows_read)
      : snapshot_(std::move(snapshot)), rows_read_(rows_read) {}

  Position position() const { return snapshot_.position(); }

  /// Throws ErrorCode::schema_mismatch unless the database has the firewaller's tables.
  void check_schema() const;

  Names all_machines() const;
  Names machines_naming(std::string_view instance) const;
  /// Empty if the machine is missing or unprovisioned.
  std::string_view instance_of(std::string_view machine) const;

  /// Adds the machines whose wants `event` may have changed. The event may be older than this
  /// revision: a unit that has since left its service or machine has an event of its own.
  void add_affected(const Event& event, Names& affected) const;
  void add_wants(std::string_view machine, Wants& wants) const;

 private:
  template <typename Table>
  auto find(const Table& table, std::string_view key) const;

  Snapshot snapshot_;
  std::atomic<std::uint64_t>& rows_read_;
};

}  // namespace wakedb::firewall
