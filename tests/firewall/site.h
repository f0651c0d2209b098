#pragma once

#include <wakedb/database.h>

#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "firewall.wakedb.h"
#include "support/eventually.h"
#include "support/files.h"

namespace wakedb::firewall {

using testing::eventually;

inline constexpr std::chrono::seconds patience(60);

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
