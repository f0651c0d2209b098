#pragma once

#include <fmt/format.h>
#include <wakedb/forget.h>
#include <wakedb/json.h>

#include <chrono>
#include <string>
#include <string_view>

#include "support/manual_clock.h"

namespace wakedb::testing {

/// A new database with two short histories and two whole ones, on a clock that is moved by hand.
struct Shop {
  explicit Shop(const std::string& path)
      : db(Database::create(path, Schema::parse(schema_text),
                            {.durability = Durability::buffered, .clock = &clock})) {}

  static constexpr std::string_view schema_text = R"(
    include "wakedb.fbs";
    table Beat (stored: "beats", primary_key: "id", topic: "Beat", history: "1h") { id: long; }
    table Load (stored: "loads", primary_key: "id", topic: "Load", history: "10h") { id: long; }
    table Order (stored: "orders", primary_key: "id", topic: "Order") { id: long; }
    table Customer (stored: "customers", primary_key: "id", topic: "Customer", event_key: "login") {
      id: long;
      login: string;
    })";

  /// Inserts a row into each of the tables, in one transaction. Their id is its revision.
  Revision add(std::initializer_list<std::string_view> tables) const {
    const auto insert = [&](WriteTxn& txn) {
      const std::string json = fmt::format(R"({{"id":{}}})", txn.revision() + 1);
      for (const std::string_view table : tables) put(txn, table, json);
    };
    return db.write({}, insert).revision;
  }
  void add_beats(int count) const {
    for (int beat = 0; beat < count; ++beat) add({"beats"});
  }

  Revision set_login(int id, std::string_view login) const {
    const std::string json = fmt::format(R"({{"id":{},"login":"{}"}})", id, login);
    return db.write({}, [&](WriteTxn& txn) { put(txn, "customers", json); }).revision;
  }
  Revision remove_customer(int id) const {
    return db.write({}, [&](WriteTxn& txn) { txn.erase("customers", {id}); }).revision;
  }
  Forgotten forget_customer(int id, ForgetOptions options = {}) const {
    options.actor = "dpo";
    options.reason = "ticket 81";
    return forget(db, "customers", {{Value(id)}}, options);
  }

  /// Lets all beats so far expire, unless a consumer holds them, and packs the log.
  void expire_beats() {
    clock.advance(std::chrono::hours(2));
    pack(db);
  }
  Revision floor_of(std::string_view table) const { return db.snapshot().floor(table); }

  static void put(WriteTxn& txn, std::string_view table, std::string_view json) {
    const RowBuffer row = row_from_json(txn.schema().table(table), json);
    txn.put(row.row());
  }

  ManualClock clock;
  Database db;
};

}  // namespace wakedb::testing
