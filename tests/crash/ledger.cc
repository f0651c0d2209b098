#include "crash/ledger.h"

#include <algorithm>

#include "crash/people.h"
#include "db/fixture.h"
#include "support/child.h"

namespace wakedb::testing {
namespace {

using things::tasks;

/// How many of the latest entries are kept as rows.
constexpr std::int64_t window = 20;

things::Task entry(std::int64_t number) {
  // From part of a sector to several pages.
  const auto note_bytes = static_cast<std::size_t>(number % 11 == 0 ? 9000 : number * 97 % 1300);
  return {.project = "ledger",
          .id = number,
          .slug = std::to_string(number),
          .rank = -number,
          .note = std::string(note_bytes, static_cast<char>('a' + number % 26))};
}

/// It begins the name of the index that migrations replace, which so sorts first.
constexpr std::string_view added = "added_";

void insert_before(std::string& text, std::string_view anchor, const std::string& addition) {
  text.insert(text.find(anchor), addition);
}

}  // namespace

Schema ledger_schema(int version, bool with_people) {
  std::string text(things::schema().text());
  insert_before(text, "by_owner=", std::string(added) + std::to_string(version) + "=project,id; ");
  insert_before(text, "stored: \"tasks\"", "topic: \"Task\", ");
  if (with_people) text += people_tables;
  return Schema::parse(text);
}

int ledger_version(const Reader& reader) {
  const std::string index = reader.schema().table("tasks").indexes.front().name;
  return index.starts_with(added) ? std::stoi(index.substr(added.size())) : 0;
}

Migration migrate_ledger(const Database& db, int version, bool with_people) {
  return db.migrate(ledger_schema(version, with_people));
}

std::int64_t uncounted_revisions(const Reader& reader) {
  return static_cast<std::int64_t>(reader.revision()) - counter(reader, "entries").value_or(0) -
         counter(reader, "tally").value_or(0) - ledger_version(reader);
}

void write_next_entry(WriteTxn& txn) {
  const std::int64_t number = counter(txn, "entries").value_or(0) + 1;
  txn.put(things::counters, {.name = "entries", .value = number});
  txn.insert(tasks, entry(number));
  txn.erase(tasks, "ledger", number - window);
}

void tally_entry(WriteTxn& txn, std::int64_t number) {
  require(counter(txn, "tally").value_or(0) + 1 == number, "an entry was skipped or repeated");
  txn.put(things::counters, {.name = "tally", .value = number});
}

void check_ledger(const Reader& reader) {
  const std::int64_t last = counter(reader, "entries").value_or(0);
  if (has_people(reader)) {
    check_people(reader);
  } else {
    require(uncounted_revisions(reader) == 0, "the counts do not add up to the revision");
  }
  std::vector<std::int64_t> expected;
  for (std::int64_t number = last; number > std::max<std::int64_t>(last - window, 0); --number) {
    const auto row = reader.get(tasks, "ledger", number);
    require(row && row->to_value() == entry(number), "a row is missing or wrong");
    expected.push_back(number);
  }
  require(ids(reader.scan(tasks).reverse()) == expected, "the table has the wrong rows");
  require(ids(reader.scan(tasks.by_rank)) == expected, "the index has the wrong rows");

  if (ledger_version(reader) == 0) return;
  const std::string newest = std::string(added) + std::to_string(ledger_version(reader));
  std::vector<std::int64_t> indexed;
  for (const Row& row : reader.scan_index("tasks", newest).reverse()) {
    indexed.push_back(decltype(tasks)::View::of(row.bytes).id());
  }
  require(indexed == expected, "the index that a migration built has the wrong rows");
}

void check_entry(const Transaction& transaction) {
  if (transaction.is_migration() || check_people_entry(transaction)) return;
  const auto changes = transaction.changes();
  const auto before = changes[0].before(things::counters);
  const auto after = changes[0].after(things::counters);
  const std::int64_t number = after->value();
  require(number == (before ? before->value() : 0) + 1, "a record miscounts");
  if (after->name() == "tally") return;
  require(changes.size() == (number > window ? 3 : 2), "a record is partial");
  require(changes[1].after(tasks)->to_value() == entry(number), "a record is wrong");
}

void check_ledger(const Database& db) {
  const Snapshot snapshot = db.snapshot();
  check_ledger(snapshot);
  if (has_people(snapshot)) check_people(db);
  LogReader log = db.read_log(snapshot.floor());
  for (Revision last = snapshot.floor(); last < snapshot.revision();) {
    const auto transaction = log.next(Wait::none());
    require(transaction && transaction->revision() > last &&
                transaction->revision() - last <=
                    std::max<std::uint64_t>(transaction->expired_transactions(), 1),
            "the log has a gap");
    check_entry(*transaction);
    last = transaction->revision();
  }
}

}  // namespace wakedb::testing
