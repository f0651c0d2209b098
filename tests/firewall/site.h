#pragma once

#include <wakedb/database.h>

#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "firewall.wakedb.h"
#include "support/files.h"

namespace wakedb::firewall {

inline constexpr std::chrono::seconds patience(60);

/// Whether `condition` comes to hold.
bool eventually(const auto& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

/// Machine `id`, whose instance is "i-" and its id, with one unit of the service "web".
inline void put_host(WriteTxn& txn, const std::string& id, std::vector<std::string> ports) {
  txn.put(machines, {.id = id, .instance_id = "i-" + id});
  txn.put(units, {.name = "web/" + id, .service = "web", .machine = id, .ports = std::move(ports)});
}

/// A new database in which the service "web" is exposed.
struct Site {
  Site() { expose(true); }

  void expose(bool exposed) const {
    db.write({}, [&](WriteTxn& txn) { txn.put(services, {.name = "web", .exposed = exposed}); });
  }
  void host(const std::string& id, const std::vector<std::string>& ports) const {
    db.write({}, [&](WriteTxn& txn) { put_host(txn, id, ports); });
  }

  testing::TempDirectory directory;
  Database db = Database::create(directory / "db", schema());
};

}  // namespace wakedb::firewall
