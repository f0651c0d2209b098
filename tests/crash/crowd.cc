#include "crash/crowd.h"

#include <unistd.h>
#include <wakedb/admin.h>
#include <wakedb/consumer.h>

#include <algorithm>
#include <thread>

#include "crash/ledger.h"
#include "crash/people.h"
#include "db/fixture.h"
#include "support/child.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

constexpr const char* consumer_name = "tally";

void agree(std::atomic<std::uint64_t>& first, std::uint64_t found, const char* complaint) {
  std::uint64_t before = 0;
  require(first.compare_exchange_strong(before, found) || before == found, complaint);
}

std::int64_t entry_in(const Batch& batch) { return batch[0].after(things::tasks)->id(); }

}  // namespace

Options Crowd::options() const {
  Options options = small_limits;
  // Half of the processes take the tables for large, and file the log between folds.
  if (::getpid() % 2 == 0) options.max_unfolded_bytes = 2 * tiny_backlog_bytes;
  options.clock = &clock_;
  options.max_unpacked_bytes = options.segment_bytes;
  return options;
}

Database Crowd::open(const std::string& path) const {
  return Database::open(path, ledger_schema(0, true), options());
}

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
    const Revision read = std::min(subscriber_revision(), consumed ? consumed->revision : 0);
    // It leaves some log for pulses to expire in.
    const Revision through = std::max<Revision>(read, 60) - 60;
    audit(db, through);
    if (db.trim(through).freed_bytes > 0) ++trims;
    if (through % 4 == 1) migrate_ledger(db, ledger_version(db.snapshot()) + 1, true);
    db.fold();
    std::this_thread::sleep_for(3ms);
  }
}

void Crowd::replace_tables(const std::string& path) {
  open(path);
  while (true) {
    if (switches % 4 == 3) {
      rebuild(path, {.database = options()});
    } else {
      compact(path, {.database = options()});
    }
    ++switches;
    std::this_thread::sleep_for(3ms);
  }
}

void Crowd::age(const std::string& path) {
  const Database db = open(path);
  while (true) {
    const Revision before = db.write({}, write_next_pulse).revision;
    for (int i = 0; i < 3; ++i) db.write_async({}, write_next_pulse);
    do {
      db.write({}, write_next_move);
    } while (moves_in(db.snapshot()) % 2 == 1);
    const Revision after = db.revision();
    const auto digest_so_far = [&]() -> std::optional<std::string> {
      try {
        return digest(db, before, after).text;
      } catch (const Error& error) {
        if (error.code() != ErrorCode::trimmed || db.snapshot().floor() <= before) throw;
        return std::nullopt;
      }
    };
    const auto kept = digest_so_far();

    clock_.skip(61min);
    const std::int64_t last_person = moves_in(db.snapshot()) / 2;
    forget_people(db, forgotten, last_person);
    forgotten = last_person;
    if (last_person % 2 == 0) pack(db);
    try {
      check_people(db);
    } catch (const Error& error) {
      // A trim has passed a history that was being read.
      if (error.code() != ErrorCode::trimmed) throw;
    }
    const auto now = digest_so_far();
    require(!now || now == kept, "a digest has changed");
  }
}

void Crowd::pack(const Database& db) {
  const std::int64_t erased = last_person_erased(db.snapshot());
  wakedb::pack(db);
  require(!db.stats().unfinished_erasure, "a pack left an erasure unfinished");
  forgotten = std::max(forgotten.load(), erased);
  ++packs;
}

void Crowd::visit(const std::string& path) {
  open(path);
  while (true) {
    Options visiting = options();
    visiting.read_only = visits % 2 == 0;
    const Database db = Database::open(path, visiting);
    if (!visiting.read_only)
      db.write({}, [](WriteTxn& txn) { txn.set_note("visitor", "key", ""); });
    const Snapshot snapshot = db.snapshot();
    witness(snapshot.position());
    check_ledger(snapshot);
    if (snapshot.floor("pulses") > snapshot.floor()) expired = snapshot.floor("pulses");
    try {
      check_ledger(db.snapshot_at(snapshot.floor()));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::trimmed || error.floor() <= snapshot.floor()) throw;
    }
    if (++visits % 8 == 0) verify_database(path);
    std::this_thread::sleep_for(1ms);
  }
}

void Crowd::check_files(const std::string& path) const { check_no_trace(path, forgotten, 0); }

void Crowd::conclude(const std::string& path) {
  check_files(path);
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

  pack(db);
  check_ledger(db);
  const std::int64_t last_pulse = last_pulse_gone(db);
  db.close();
  check_no_trace(path, forgotten, last_pulse);
  verify_database(path);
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
