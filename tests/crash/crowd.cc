#include "crash/crowd.h"

#include <wakedb/admin.h>
#include <wakedb/consumer.h>

#include <algorithm>
#include <thread>

#include "crash/ledger.h"
#include "db/fixture.h"
#include "support/child.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

constexpr const char* consumer_name = "tally";

Database open(const std::string& path) {
  return Database::open(path, ledger_schema(), small_limits);
}

void agree(std::atomic<std::uint64_t>& first, std::uint64_t found, const char* complaint) {
  std::uint64_t before = 0;
  require(first.compare_exchange_strong(before, found) || before == found, complaint);
}

std::int64_t entry_in(const Batch& batch) { return batch[0].after(things::tasks)->id(); }

}  // namespace

void Crowd::write(const std::string& path, std::uint64_t id) {
  const Database db = open(path);
  const std::string actor = std::to_string(id);
  while (true) {
    if (id % 2 == 0) db.write_async({.actor = actor}, write_next_entry);
    const Revision revision = db.write({.actor = actor}, write_next_entry).revision;
    witness_writer(revision, id);
    ++acknowledged;

    const Snapshot snapshot = db.snapshot();
    require(snapshot.revision() >= revision, "a snapshot lacks a commit that returned");
    witness(snapshot.position());
    check_ledger(snapshot);
    // Lets the consumer catch up, so that there is something to trim.
    if (counter(snapshot, "entries") > counter(snapshot, "tally").value_or(0) + 100) {
      std::this_thread::sleep_for(2ms);
    }
  }
}

void Crowd::subscribe(const std::string& path) { subscribe(open(path), {}); }

void Crowd::subscribe(const Database& db, const Wait& wait) {
  const Revision after = subscriber_revision();
  const Start start =
      after == 0 ? Start::after(0) : Start::after(Position{after, by_revision_.at(after).chain});
  Subscription feed = wakedb::subscribe(db, {.topics = {"Task"}, .start = start});
  while (const auto batch = feed.next(wait)) {
    const auto number = static_cast<std::uint64_t>(entry_in(*batch));
    require(number == delivered() + 1, "the subscriber met a gap or a repeat");
    witness(batch->position());
    subscriber_ = number << 32U | batch->revision();
  }
}

void Crowd::consume(const std::string& path) { consume(open(path), {}); }

void Crowd::consume(const Database& db, const Wait& wait) {
  auto consumer = Consumer::open(db, {.name = consumer_name, .topics = {"Task"}}, wait).value();
  std::int64_t number = 0;
  const auto count = [&](WriteTxn& txn, const Batch& batch) {
    witness(batch.position());
    number = entry_in(batch);
    tally_entry(txn, number);
  };
  while (consumer.consume({}, count, wait)) {
    require(
        tallied.exchange(static_cast<std::uint64_t>(number)) < static_cast<std::uint64_t>(number),
        "a count that was acknowledged was lost");
  }
}

void Crowd::maintain(const std::string& path) {
  const Database db = open(path);
  while (true) {
    const auto consumed = db.snapshot().consumer_position(consumer_name);
    const Revision through = std::min(subscriber_revision(), consumed ? consumed->revision : 0);
    audit(db, through);
    if (db.trim(through).freed_bytes > 0) ++trims;
    if (through % 4 == 1) migrate_ledger(db, ledger_version(db.snapshot()) + 1);
    db.fold();
    std::this_thread::sleep_for(3ms);
  }
}

void Crowd::replace_tables(const std::string& path) {
  open(path);
  while (true) {
    if (switches % 4 == 3) {
      rebuild(path, {.database = small_limits});
    } else {
      compact(path, {.database = small_limits});
    }
    ++switches;
    std::this_thread::sleep_for(3ms);
  }
}

void Crowd::visit(const std::string& path) {
  open(path);
  while (true) {
    Options options = small_limits;
    options.read_only = visits % 2 == 0;
    const Database db = Database::open(path, options);
    if (!options.read_only) db.write({}, [](WriteTxn& txn) { txn.set_note("visitor", "key", ""); });
    const Snapshot snapshot = db.snapshot();
    witness(snapshot.position());
    check_ledger(snapshot);
    try {
      check_ledger(db.snapshot_at(snapshot.floor()));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::trimmed || error.floor() <= snapshot.floor()) throw;
    }
    if (++visits % 8 == 0) verify_database(path);
    std::this_thread::sleep_for(1ms);
  }
}

void Crowd::conclude(const std::string& path) {
  verify_database(path);
  const Database db = open(path);
  require(std::none_of(by_revision_.begin() + db.revision() + 1, by_revision_.end(),
                       [](const Testimony& past) { return past.chain != 0 || past.writer != 0; }),
          "a commit that was acknowledged or seen has vanished");
  subscribe(db, Wait::none());
  consume(db, Wait::none());
  audit(db, db.revision());
  const std::int64_t entries = counter(db.snapshot(), "entries").value();
  require(static_cast<std::int64_t>(delivered()) == entries, "the subscriber missed the end");
  require(counter(db.snapshot(), "tally") == entries, "the consumer's count is not exact");
  check_ledger(db);
}

void Crowd::witness(Position position) {
  agree(by_revision_.at(position.revision).chain, position.chain,
        "a commit that was seen has been replaced");
}

void Crowd::witness_writer(Revision revision, std::uint64_t writer) {
  agree(by_revision_.at(revision).writer, writer, "an acknowledged commit has been replaced");
}

void Crowd::audit(const Database& db, Revision through) {
  for (LogReader log = db.read_log(db.snapshot().floor()); log.position().revision < through;) {
    const Transaction transaction = log.next(Wait::none()).value();
    check_entry(transaction);
    witness(transaction.position());
    const std::string actor(transaction.actor());
    witness_writer(transaction.revision(), actor.empty() ? UINT64_MAX : std::stoull(actor));
  }
}

}  // namespace wakedb::testing
