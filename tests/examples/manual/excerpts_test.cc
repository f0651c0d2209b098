// The manual's C++, with what it must do. manual_test.cc checks that the pages show this code.

#include <gtest/gtest.h>
#include <wakedb/wakedb.h>

#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "sample.h"
#include "support/files.h"
#include "support/process.h"
#include "tasks.wakedb.h"

namespace wakedb::testing {
namespace {

class Excerpts : public ::testing::Test {
 protected:
  void use(const app::TaskView& task) {
    used += std::string(task.project()) + "/" + std::to_string(task.id()) + "=" +
            std::string(task.owner()) + " ";
  }
  void use(const Transaction& transaction) { used += std::to_string(transaction.revision()) + " "; }
  void use(const Change& change) { use(change.row(app::tasks).value()); }

  std::string owner_of(int id) const {
    return db.get(app::tasks, "web", id).value().owner.value_or("");
  }

  /// Requests a stop once `consumer` has dealt with all that is committed now.
  std::jthread stop_after(const char* consumer) {
    return std::jthread([this, consumer, revision = db.revision()] {
      EXPECT_TRUE(wait_for_consumer(db, consumer, revision, Process::patience));
      stopper.request_stop();
    });
  }

  TempDirectory directory;
  Database db = create_sample(directory / "state");
  std::stop_source stopper;
  std::stop_token stop_token = stopper.get_token();
  std::string used;
};

TEST_F(Excerpts, AnOptionalVectorTakesTwoPairsOfBraces) {
  const app::Task task{.project = "web", .id = 7, .owner = "ana", .tags = {{"urgent", "bug"}}};
  EXPECT_EQ(task.tags, (std::vector<std::string>{"urgent", "bug"}));
}

TEST(ExcerptsOnANewDatabase, OpeningMigratesInTheNameOfItsActor) {
  const TempDirectory directory;
  const std::string path = directory / "state";
  Database::create(path, Schema::parse(R"(include "wakedb.fbs";
    table Total (stored: "totals", primary_key: "name") { name: string; })"));

  const wakedb::Options options{.migrate = true, .migration_actor = "release 2"};
  const auto db = wakedb::Database::open(path, app::schema(), options);

  EXPECT_TRUE(db.schema() == app::schema());
  EXPECT_EQ(db.read_log(0).next(Wait::none()).value().actor(), "release 2");
}

TEST(ExcerptsOnANewDatabase, AHandlerHearsOfAReconcilersFailure) {
  const TempDirectory directory;
  const std::string path = directory / "state";
  std::string warned;
  const auto warn = [&](const std::string& message) { warned = message; };

  const auto tell = [&](const wakedb::BackgroundError& error) { warn(error.message); };
  const auto db = wakedb::Database::open(path, app::schema(), {.on_error = tell});

  const auto fail = [](const std::string&) { return Outcome::terminal("no route"); };
  Reconciler(db, {.name = "dns", .reconcile = fail, .start_keys = {"web/4"}}).wait_attempted();
  EXPECT_EQ(warned, R"(reconciler "dns" failed: key "web/4", attempt 1 (terminal): no route)");
}

TEST_F(Excerpts, GetsAndScansFindTheirRows) {
  const std::optional<app::Task> copy = db.get(app::tasks, "web", 7);

  const auto snapshot = db.snapshot();
  if (const auto task = snapshot.get(app::tasks, "web", 7)) use(*task);
  for (const auto task : snapshot.scan(app::tasks, "api")) use(task);  // by leading key fields
  for (const auto task : snapshot.scan(app::tasks.by_owner, "cy")) use(task);
  for (const auto task : snapshot.scan(app::tasks.by_owner).prefix("a")) use(task);
  for (const auto task : snapshot.scan(app::tasks, "web").from(5).to(9).reverse().limit(3)) {
    use(task);
  }

  EXPECT_EQ(copy.value().owner, "ana");
  EXPECT_EQ(used, "web/7=ana api/1=al web/9=cy api/1=al web/7=ana web/7=ana web/6= ");
}

TEST_F(Excerpts, AWriteMakesAllOfItsChanges) {
  const Revision seen_revision = 1;

  const wakedb::TxnInfo info{.type = app::AssignTask, .actor = "ana", .reason = "ticket 13"};
  db.write(info, [&](wakedb::WriteTxn& txn) {
    txn.insert(app::tasks, {.project = "web", .id = 8});
    txn.update(app::tasks, "web", 7, [](app::Task& task) { task.owner = "bo"; });
    txn.put_if(seen_revision, app::tasks, {.project = "web", .id = 6, .owner = "cy"});
    txn.erase(app::tasks, "web", 9);
  });

  const auto snapshot = db.snapshot();
  for (const auto task : snapshot.scan(app::tasks, "web")) use(task);
  EXPECT_EQ(used, "web/6=cy web/7=bo web/8= ");
}

TEST_F(Excerpts, ASubscriptionStartsWithTheRowsOfItsKey) {
  const auto use = [&](const auto& before, const auto& after) {
    EXPECT_FALSE(before);
    this->use(after.value());
    stopper.request_stop();
  };

  auto feed =
      wakedb::subscribe(db, {.topics = {{"Task", "ana"}}, .start = wakedb::Start::snapshot()});
  while (const auto batch = feed.next(stop_token)) {
    for (const auto& event : *batch) use(event.before(app::tasks), event.after(app::tasks));
  }

  EXPECT_EQ(used, "web/7=ana ");
}

TEST_F(Excerpts, AConsumerCountsEachEventOnce) {
  const std::jthread watcher = stop_after("counter");

  auto counter = wakedb::Consumer::open(db, {.name = "counter", .topics = {"Task"}}).value();
  const auto count = [](wakedb::WriteTxn& txn, const wakedb::Batch& batch) {
    txn.upsert(app::totals, "tasks", [&](app::Total& total) { total.events += batch.size(); });
  };
  while (counter.consume({.type = app::Count}, count, stop_token)) {
  }

  EXPECT_EQ(db.get(app::totals, "tasks").value().events, 6U);
}

TEST_F(Excerpts, AConsumerStoresWhatItAcknowledged) {
  const std::jthread watcher = stop_after("mailer");
  const auto send = [&](const Batch& batch) { used += std::to_string(batch.revision()); };

  auto mailer = wakedb::Consumer::open(db, {.name = "mailer"}).value();
  while (const auto batch = mailer.next(stop_token)) {
    send(*batch);
    mailer.acknowledge();
  }
  mailer.flush();

  EXPECT_EQ(used, "123");
  EXPECT_EQ(consumer_status(db, "mailer").value().lag, 0U);
}

TEST_F(Excerpts, AReconcilerReadsACompoundKeyBack) {
  const auto keys = [](const wakedb::Event& event) {
    return std::vector{wakedb::key_to_json(event.row())};
  };
  const auto assign = [](const wakedb::Attempt& attempt) {
    const app::Task key = wakedb::key_from_json(app::tasks, attempt.key);
    attempt.write({.type = app::AssignTask}, [&](wakedb::WriteTxn& txn) {
      txn.update(app::tasks, key.project, key.id, [](app::Task& task) {
        if (!task.owner) task.owner = "on-call";
      });
    });
    return wakedb::Outcome::done();
  };
  const wakedb::Reconciler triage(
      db, {.name = "triage", .topics = {"Task"}, .keys = keys, .reconcile = assign});

  ASSERT_TRUE(triage.wait_settled(Process::patience));
  EXPECT_EQ(owner_of(6), "on-call");
  EXPECT_EQ(owner_of(7), "ana");
  EXPECT_EQ(db.history(app::tasks, "web", 6).back().transaction.actor(), "triage");
}

TEST_F(Excerpts, AnAuditReadsThePast) {
  const wakedb::Time tuesday = wakedb::parse_time("2025-03-04T17:00:00Z").value();

  for (const auto& version : db.history(app::tasks, "web", 7)) use(version.transaction);

  const auto then = db.snapshot_at(tuesday);
  if (const auto task = then.get(app::tasks, "web", 9)) use(*task);

  for (const wakedb::Change& change : db.diff(tuesday, db.revision())) use(change);

  wakedb::LogQuery query(db, {.to = tuesday, .tables = {"tasks"}, .actors = {"ana"}});
  while (const auto entry = query.next()) use(entry->transaction);

  EXPECT_EQ(used, "1 2 web/9=bo web/9=cy 2 ");
}

TEST_F(Excerpts, AMistakeIsUndone) {
  const wakedb::Reverted undone =
      wakedb::revert(db, {.type = app::Undo, .actor = "ana", .reason = "wrong owner"},
                     {.after = 1, .actors = {"bo"}});

  EXPECT_EQ(undone.revision, 4U);
  EXPECT_EQ(db.get(app::tasks, "web", 9).value().owner, "bo");
}

TEST_F(Excerpts, APastStateIsPutBack) {
  const Revision past = 1;

  db.write({.type = app::Undo, .actor = "ana", .reason = "outage"}, [&](wakedb::WriteTxn& txn) {
    for (const wakedb::Change& change : db.diff(txn.revision(), past)) {
      if (change.is_in(app::tasks)) txn.apply(change);
    }
  });

  EXPECT_EQ(db.revision(), 4U);
  EXPECT_TRUE(db.diff(past, 4).empty());
  EXPECT_EQ(db.get(app::tasks, "web", 7).value().token, "hunter2");
}

TEST_F(Excerpts, PackingKeepsTheHistory) {
  const wakedb::Packed packed = wakedb::pack(db);

  EXPECT_GT(db.stats().packed_bytes, 0U);
  EXPECT_GE(packed.bytes_after, db.stats().packed_bytes);
  for (const auto& version : db.history(app::tasks, "web", 7)) use(version.change());
  EXPECT_EQ(used, "web/7=bo web/7=ana ");
}

TEST_F(Excerpts, AClearedFieldIsForgottenAndADigestSurvives) {
  const std::string digest_before = digest(db, 0, 3).text;

  db.write({.type = app::AssignTask, .actor = "dpo"}, [](wakedb::WriteTxn& txn) {
    txn.update(app::tasks, "web", 7, [](app::Task& task) { task.notes.reset(); });
  });
  const wakedb::Forgotten forgotten =
      wakedb::forget(db, "tasks", {{"web", 7}}, {.actor = "dpo", .reason = "request 81"});

  EXPECT_EQ(forgotten.rows, 1U);
  EXPECT_TRUE(forgotten.unknown_keys.empty());
  const std::vector<RowVersion> versions = db.history(app::tasks, "web", 7);
  ASSERT_EQ(versions.size(), 1U);
  EXPECT_TRUE(versions[0].change().past_erased());
  EXPECT_EQ(owner_of(7), "ana");
  EXPECT_EQ(digest(db, 0, 3).text, digest_before);
}

TEST_F(Excerpts, ACopyTakesEveryRecord) {
  const std::string copy_path = directory / "copy";

  const auto copy = wakedb::create_replica(copy_path, wakedb::first_record(db));
  auto log = db.read_log(copy.snapshot().position());
  while (const auto transaction = log.next(wakedb::Wait::none())) {
    wakedb::append_record(copy, transaction->record());
  }
  copy.sync();

  EXPECT_EQ(copy.snapshot().position(), db.snapshot().position());
  EXPECT_TRUE(is_replica(copy));
}

}  // namespace
}  // namespace wakedb::testing
