#pragma once

#include <fmt/format.h>
#include <wakedb/wakedb.h>

#include <random>
#include <string>
#include <vector>

#include "cli/cli_fixture.h"
#include "support/manual_clock.h"
#include "support/seed.h"

namespace wakedb::testing {

/// A database of cli/devices.fbs, which the library and the program can both use.
class DevicesTest : public CliTest {
 protected:
  DevicesTest() : CliTest("cli/devices.fbs") {}

  /// Sets these members of the device ["eu", id], which is inserted if it is missing.
  void set(WriteTxn& txn, int id, const std::string& members) const {
    const std::optional<Row> old = txn.get(devices, {"eu", id});
    const RowBuffer blank = row_from_json(devices, fmt::format(R"({{"region":"eu","id":{}}})", id));
    const RowBuffer row = patch_from_json(old.value_or(blank.row()), "{" + members + "}");
    txn.put(row.row());
  }
  Revision set(const std::string& actor, int id, const std::string& members) const {
    return db.write({.actor = actor}, [&](WriteTxn& txn) { set(txn, id, members); }).revision;
  }
  Revision remove(const std::string& actor, int id) const {
    return db.write({.actor = actor}, [&](WriteTxn& txn) { txn.erase(devices, {"eu", id}); })
        .revision;
  }
  /// With its secrets, or empty if there is none.
  std::string device(int id, std::optional<Revision> at = {}) const {
    const Snapshot state = db.snapshot_at(at.value_or(db.revision()));
    const std::optional<Row> row = state.get(devices, {"eu", id});
    return row ? to_json(*row, Hide::nothing) : "";
  }

  int below(int bound) { return static_cast<int>(random() % static_cast<unsigned>(bound)); }
  template <typename Item>
  const Item& one_of(const std::vector<Item>& items) {
    return items[random() % items.size()];
  }

  Database db = Database::open(database, {.durability = Durability::buffered});
  Schema schema = db.schema();
  const TableDef& devices = schema.table("devices");
  std::mt19937_64 random{seed()};
};

}  // namespace wakedb::testing
