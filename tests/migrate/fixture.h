#pragma once

#include <gtest/gtest.h>
#include <wakedb/database.h>
#include <wakedb/json.h>

#include <string>
#include <utility>
#include <vector>

#include "fleet_v1.wakedb.h"
#include "support/errors.h"
#include "support/files.h"

namespace wakedb::testing {

using Edits = std::vector<std::pair<std::string, std::string>>;

/// A schema with some pieces of its text replaced.
inline Schema edited(const Schema& schema, const Edits& edits) {
  std::string text(schema.text());
  for (const auto& [piece, replacement] : edits) {
    text.replace(text.find(piece), piece.size(), replacement);
  }
  return Schema::parse(text);
}

/// A database with the schema of fleet_v1.fbs, which has one device and one note.
class FleetTest : public ::testing::Test {
 protected:
  FleetTest() {
    write([](WriteTxn& txn) {
      txn.put(fleet1::devices, {.id = 1, .owner = "ana", .count = 5, .link = fleet1::Wired{80}});
      txn.put(fleet1::notes, {.id = 1, .text = "a private note"});
    });
  }

  Revision write(const Database::TxnFunction& function) const {
    return db.write({.type = fleet1::Edit}, function).revision;
  }

  Revision migrate(const Edits& edits) const {
    return db.migrate(edited(db.schema(), edits), {.allow_drop = true}).revision;
  }

  /// These go by the database's schema, as the commands do.
  Revision patch_device(const std::string& patch) const {
    return write([&](WriteTxn& txn) {
      const RowBuffer row = patch_from_json(txn.get("devices", {1}).value(), patch);
      txn.put(row.row());
    });
  }
  std::string device_at(Revision revision) const {
    const Snapshot snapshot = db.snapshot_at(revision);
    return to_json(snapshot.get("devices", {1}).value());
  }

  const Edits without_notes = {
      {R"((stored: "notes", primary_key: "id", index: "by_text=text", topic: "Note"))", ""}};
  const Edits widened = {{"; by_count=count", "; by_count=total"},
                         {"count: int;", "count: int (deprecated);"},
                         {"(required);", R"((required); total: long (copied_from: "count");)"}};

  TempDirectory directory;
  std::string path = directory / "db";
  Database db = Database::open(path, fleet1::schema());
};

}  // namespace wakedb::testing
