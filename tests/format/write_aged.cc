// Writes a database whose history is packed, expired and erased, and an archive of it, in today's
// format: the way to make those samples of a new one. aged_test.cc says how they must be read.

#include <fmt/format.h>
#include <wakedb/wakedb.h>

#include <iostream>

#include "support/files.h"
#include "support/manual_clock.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

/// Each is a table and a row in JSON.
using Puts = std::vector<std::pair<const char*, std::string>>;

void put(const Database& db, const char* actor, const Puts& rows) {
  db.write({.actor = actor}, [&](WriteTxn& txn) {
    const Schema schema = txn.schema();
    for (const auto& [table, json] : rows) {
      const RowBuffer row = row_from_json(schema.table(table), json);
      txn.put(row.row());
    }
  });
}

Puts::value_type person(int id, const char* mail, const char* city) {
  return {"people", fmt::format(R"({{"id":{},"mail":"{}","city":"{}","visits":{}}})", id, mail,
                                city, 10 * id)};
}

Puts::value_type beat(int count) {
  return {"beats", fmt::format(R"({{"id":1,"count":{}}})", count)};
}

// The comments give the revisions.
void write_aged(const std::string& path, const std::string& archive_path) {
  ManualClock clock;
  const Database db =
      Database::create(path, Schema::load(data_path("format-2/first.fbs")), {.clock = &clock});
  const auto store = directory_store(archive_path);
  put(db, "ana",  // 1
      {person(1, "one@example.org", "Oslo"),
       person(2, "erased-2@example.org", "Riga"),
       person(3, "erased-3@example.org", "Bern"),
       {"drafts", R"({"id":1})"}});
  archive(db, *store);
  for (const int count : {1, 2, 3}) put(db, "gateway", {beat(count)});  // 2 to 4
  put(db, "bo", {person(1, "one@example.org", "Lima"), beat(4)});       // 5
  put(db, "bo", {person(3, "three@example.org", "Bern")});              // 6

  revert(db, {.actor = "ana"}, {.revisions = {5}, .tables = {"people"}});            // 7
  db.migrate(Schema::load(data_path("format-2/second.fbs")), {.allow_drop = true});  // 8
  db.write({.actor = "dpo"}, [](WriteTxn& txn) { txn.erase("people", {2}); });       // 9
  archive(db, *store);
  std::cout << digest(db, 0, db.revision()).text << '\n';
  forget(db, "people", {{2}, {3}}, {.actor = "dpo", .reason = "request 81"});  // 10
  archive(db, *store);

  clock.advance(2h);
  const Position read = db.snapshot().position();
  const RowBuffer fifth = row_from_json(db.schema().table("beats"), beat(5).second);
  db.write({.actor = "gateway"}, [&](WriteTxn& txn) {  // 11
    txn.put(fifth.row());
    txn.set_consumer_position("tally", read);
    txn.set_note("tally", "seen", "ten");
  });
  archive(db, *store);
  pack(db);

  // This stays out of the packs and the tables' file, and its time is before the last one's.
  clock.skew(-10min);
  put(db, "cy",  // 12
      {{"people", R"({"id":4,"contact":"four@example.org","visits":5000000000,)"
                  R"("payment_type":"Invoice","payment":{"days":30}})"}});
  archive(db, *store);
  db.close();
}

}  // namespace
}  // namespace wakedb::testing

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: write_aged NEW NEW_ARCHIVE");
  wakedb::testing::write_aged(argv[1], argv[2]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
