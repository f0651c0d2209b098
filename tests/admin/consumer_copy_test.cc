// Consumers must be in every copy as they were beside its rows.

#include <wakedb/replica.h>

#include <map>
#include <set>

#include "admin/histories.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

const std::vector<std::string> consumer_names = {"a", "ab", "b"};

/// A consumer's position and notes as text, which is empty if it has none.
std::string state_of(const Reader& reader, const std::string& name) {
  std::string text;
  if (const auto position = reader.consumer_position(name)) {
    text = std::to_string(position->revision) + "#" + std::to_string(position->chain);
  }
  for (const Note& note : reader.notes(name))
    text += " " + note.key + "=" + std::string(note.value);
  return text;
}

using ConsumerStates = std::map<std::string, std::string>;

ConsumerStates states_of(const Reader& reader) {
  ConsumerStates states;
  for (const std::string& name : consumer_names) states[name] = state_of(reader, name);
  return states;
}

class ConsumerCopies : public AdminTest {
 protected:
  /// What a consumer did in a transaction that may also have changed a row.
  struct Step {
    std::optional<std::string> consumer = {};
    bool changed_rows = false;
  };

  Step random_step(const Database& database) {
    Step step{.changed_rows = random() % 2 == 0};
    if (random() % 4 != 0) step.consumer = consumer_names[random() % consumer_names.size()];
    database.write({}, [&](WriteTxn& txn) {
      if (step.changed_rows) {
        txn.put(things::counters, {.name = "n",
                                   .value = static_cast<std::int64_t>(txn.revision()),
                                   .payload = std::vector<std::uint8_t>(2000)});
      }
      if (!step.consumer) return;
      const std::string key(random() % 4, '\0');
      const std::uint64_t action = random() % 12;
      if (action == 0) txn.drop_consumer(*step.consumer);
      if (action >= 1 && action < 4) txn.erase_note(*step.consumer, key);
      if (action >= 4 && action < 8)
        txn.set_note(*step.consumer, key, std::string(random() % 3, 'v'));
      if (action >= 7) txn.set_consumer_position(*step.consumer, txn.position());
    });
    return step;
  }

  static void catch_up(const Database& copy, const Database& source) {
    LogReader log = source.read_log(copy.snapshot().position());
    while (const auto transaction = log.next(Wait::none()))
      append_record(copy, transaction->record());
    copy.sync();
  }

  void commit_with_a_row(const std::string& name) {
    db.write({}, [&](WriteTxn& txn) {
      txn.put(things::counters, {.name = "n", .value = static_cast<std::int64_t>(txn.revision())});
      txn.set_consumer_position(name, txn.position());
    });
  }
};

TEST_F(ConsumerCopies, ReplicasHaveEachConsumerThatCommitsWithRowsThroughFailovers) {
  Database primary = db;
  std::set<std::string> shared;
  for (int era = 0; era < 6; ++era) {
    const std::string name = directory / ("replica" + std::to_string(era));
    backup(primary.path(), name);
    make_replica(name);
    const std::vector<Database> replicas = {Database::open(name),
                                            create_replica(name + "-new", first_record(primary))};
    for (int i = 0; i < 60; ++i) {
      const Step step = random_step(primary);
      if (!step.changed_rows) continue;
      if (step.consumer) shared.insert(*step.consumer);
      const ConsumerStates expected = states_of(primary.snapshot());
      for (const Database& replica : replicas) {
        catch_up(replica, primary);
        for (const std::string& consumer : shared) {
          ASSERT_EQ(state_of(replica.snapshot(), consumer), expected.at(consumer)) << consumer;
        }
      }
      std::erase_if(shared, [&](const auto& consumer) { return expected.at(consumer).empty(); });
    }
    verify_database(primary.path());
    for (const Database& replica : replicas) verify_database(replica.path());
    backup(replicas[static_cast<std::size_t>(era % 2)].path(), name + "-promoted");
    primary = Database::open(name + "-promoted");
  }
}

TEST_F(ConsumerCopies, ReplayHasEveryConsumerAndThePolicyAsTheyWereAlsoAfterATrim) {
  reopen(small_limits);
  std::map<Revision, std::pair<ConsumerStates, RetentionPolicy>> just_before_next;
  for (int i = 0; i < 160; ++i) {
    random_step(db);
    if (i % 40 == 20) db.set_retention({.max_age = std::chrono::hours(1000 + i)});
    just_before_next[db.revision()] = {states_of(db.snapshot()), db.retention()};
  }
  int copies = 0;
  const auto check = [&](const std::string& source, Revision revision) {
    const std::string copy = directory / ("copy" + std::to_string(++copies));
    replay(source, copy, {.to = revision});
    const Database restored = Database::open(copy);
    EXPECT_EQ(states_of(restored.snapshot()), just_before_next.at(revision).first) << revision;
    EXPECT_EQ(restored.retention(), just_before_next.at(revision).second) << revision;
    verify_database(copy);
    return copy;
  };
  const Revision last = db.revision();
  for (const Revision floor : {Revision{0}, last / 2}) {
    db.trim(floor, {.force = true});
    const std::string whole = check(path, last);
    for (Revision revision = std::max<Revision>(floor, 1); revision < last; revision += 9) {
      check(path, revision);
      check(whole, revision);
    }
  }
}

TEST_F(ConsumerCopies, ReplicaLeavesASharedConsumerToThePrimaryAndKeepsItsOwn) {
  const Database replica = create_replica(target, first_record(db));
  commit_with_a_row("counter");
  db.write({}, [](WriteTxn& txn) { txn.set_consumer_position("mailer", txn.position()); });
  set_counter(db, "other", 1);
  catch_up(replica, db);
  EXPECT_FALSE(replica.snapshot().consumer_position("mailer"));
  replica.write({}, [](WriteTxn& txn) { txn.set_consumer_position("mailer", txn.position()); });
  EXPECT_TRUE(throws(ErrorCode::read_only, {"\"counter\"", "primary"}, [&] {
    replica.write({}, [](WriteTxn& txn) { txn.drop_consumer("counter"); });
  }));

  db.write({}, [](WriteTxn& txn) { txn.drop_consumer("counter"); });
  reopen();
  set_counter(db, "other", 2);
  catch_up(replica, db);
  const std::vector<ConsumerPosition> left = replica.snapshot().consumers();
  ASSERT_EQ(left.size(), 1U);
  EXPECT_EQ(left[0].name, "mailer");
}

TEST_F(ConsumerCopies, RecordsCarryOnlyTheNotesThatChanged) {
  db.write({}, [](WriteTxn& txn) {
    for (int i = 0; i < 1000; ++i) txn.set_note("counter", std::to_string(i), "seen");
  });
  commit_with_a_row("counter");
  db.write({}, [](WriteTxn& txn) { txn.set_note("counter", "one more", "seen"); });
  commit_with_a_row("counter");
  const std::vector<std::string> logged = records(db);
  EXPECT_GT(logged.at(0).size(), 10000U);
  EXPECT_LT(logged.at(1).size(), 600U);
}

}  // namespace
}  // namespace wakedb::testing
