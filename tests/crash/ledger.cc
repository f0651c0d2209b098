#include "crash/ledger.h"

#include <algorithm>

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

}  // namespace

void write_next_entry(WriteTxn& txn) {
  const std::int64_t number = counter(txn, "entries").value_or(0) + 1;
  txn.put(things::counters, {.name = "entries", .value = number});
  txn.insert(tasks, entry(number));
  txn.erase(tasks, "ledger", number - window);
}

void check_ledger(const Reader& reader) {
  const auto last = static_cast<std::int64_t>(reader.revision());
  require(counter(reader, "entries").value_or(0) == last, "the count is not the revision");
  std::vector<std::int64_t> expected;
  for (std::int64_t number = last; number > std::max<std::int64_t>(last - window, 0); --number) {
    const auto row = reader.get(tasks, "ledger", number);
    require(row && row->to_value() == entry(number), "a row is missing or wrong");
    expected.push_back(number);
  }
  require(ids(reader.scan(tasks).reverse()) == expected, "the table has the wrong rows");
  require(ids(reader.scan(tasks.by_rank)) == expected, "the index has the wrong rows");
}

void check_entry(const Transaction& transaction) {
  const auto number = static_cast<std::int64_t>(transaction.revision());
  require(transaction.changes().size() == (number > window ? 3 : 2), "a record is partial");
  require(transaction.changes()[1].after(tasks)->to_value() == entry(number), "a record is wrong");
}

void check_ledger(const Database& db) {
  const Snapshot snapshot = db.snapshot();
  check_ledger(snapshot);
  LogReader log = db.read_log(snapshot.floor());
  for (Revision revision = snapshot.floor() + 1; revision <= snapshot.revision(); ++revision) {
    const auto transaction = log.next(Wait::none());
    require(transaction && transaction->revision() == revision, "the log has a gap");
    check_entry(*transaction);
  }
}

}  // namespace wakedb::testing
