// Code that looks right must be right, with default options.

#include <wakedb/wakedb.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <latch>
#include <mutex>

#include "cdc/tracker_fixture.h"
#include "support/eventually.h"

namespace wakedb::testing {
namespace {

class SafeDefaults : public TrackerTest {
 protected:
  /// Opens a new database whose one table has these attributes and the fields `dir`, `file`,
  /// `host`.
  Database open_files(const std::string& attributes) {
    return Database::open(
        directory / "files",
        Schema::parse(R"(include "wakedb.fbs"; table File (stored: "files", )" + attributes +
                      R"(, topic: "File") { dir: string; file: string; host: string; })"));
  }

  static void put_file(const Database& files, std::string_view json) {
    files.write({}, [&](WriteTxn& txn) {
      const RowBuffer row = row_from_json(txn.schema().table("files"), json);
      txn.put(row.row());
    });
  }

  void listen() {
    db.close();
    db =
        Database::open(directory / "db",
                       {.on_error = [this](const BackgroundError& error) { hear(error.message); }});
  }
  void hear(const std::string& line) {
    const std::lock_guard lock(mutex_);
    heard_.push_back(line);
  }
  Lines take_heard() {
    const std::lock_guard lock(mutex_);
    return std::exchange(heard_, {});
  }
  ReconcilerOptions hearing_keys() {
    return {.name = "hearer", .reconcile = [this](const std::string& key) {
              hear(key);
              return Outcome::done();
            }};
  }
  Lines heard_once_settled(const Reconciler& reconciler) {
    EXPECT_TRUE(reconciler.wait_settled(patience));
    return take_heard();
  }

  /// Counts the events of people into a task, exactly once, and returns the count.
  static std::int64_t count_people(const Database& database, Start start = Start::floor()) {
    Consumer counter =
        Consumer::open(database, {.name = "counter", .topics = {"Person"}, .start = start}).value();
    const auto add = [](WriteTxn& txn, const Batch& batch) {
      txn.upsert(tracker::tasks, "totals", 0, [&](tracker::Task& total) {
        total.count += static_cast<std::int64_t>(batch.size());
      });
    };
    while (counter.consume({.type = tracker::Edit}, add, Wait::none())) {
    }
    return database.get(tracker::tasks, "totals", 0).value().count;
  }

  void add_many_people(int count) const {
    edit([&](WriteTxn& txn) {
      for (int i = 0; i < count; ++i) txn.put(tracker::people, {.name = std::to_string(i)});
    });
  }

 private:
  std::mutex mutex_;
  Lines heard_;
};

TEST_F(SafeDefaults, EventsOutliveTheirBatchAndTheirDatabase) {
  put({.project = "web", .id = 1, .owner = "ana", .token = "hidden"});
  std::vector<Event> events;
  for (const Start start : {Start::floor(), Start::snapshot()}) {
    Subscription feed = subscribe(db, {.start = start});
    for (const Event& event : *feed.next()) events.push_back(event);
  }
  events.push_back(events[0]);
  events[0] = events[1];
  db = Database::open(directory / "another", tracker::schema());
  for (const Event& event : events) {
    EXPECT_EQ(event.key(), "web/1");
    EXPECT_EQ(event.filter_keys()[0], "ana");
    EXPECT_EQ(event.after(tracker::tasks)->owner(), "ana");
  }
}

TEST_F(SafeDefaults, AnEventsImageCannotEraseWhatEventsLeaveOut) {
  const tracker::Task whole{.project = "web", .id = 1, .token = "hidden", .attachment = "large"};
  put(whole);
  const Batch batch = *subscribe(db, {.start = Start::floor()}).next();
  tracker::Task copy = batch[0].after(tracker::tasks)->to_value();
  EXPECT_EQ(copy, (tracker::Task{.project = "web", .id = 1}));
  copy.owner = "ana";
  edit([&](WriteTxn& txn) {
    EXPECT_TRUE(throws(invalid, {"update()"}, [&] { txn.put(tracker::tasks, copy); }));
    EXPECT_TRUE(throws(invalid, {"update()"}, [&] { txn.put(batch[0].row()); }));
    // Where there is nothing to erase, it is a row like any other.
    copy.id = 2;
    txn.put(tracker::tasks, copy);
  });
  EXPECT_EQ(db.get(tracker::tasks, "web", 1), whole);
  EXPECT_EQ(db.get(tracker::tasks, "web", 2), copy);
}

TEST_F(SafeDefaults, ATableFromWithinAnImageCannotEraseASecret) {
  using tracker::Task;
  const tracker::Login login{.user = "ana", .password = "hidden"};
  const Task whole{.project = "web", .id = 1, .logins = {{login}}, .admin = login};
  put(whole);
  const Batch batch = *subscribe(db, {.start = Start::floor()}).next();
  const auto image = *batch[0].after(tracker::tasks);
  const std::vector<std::function<void(Task&)>> copies{
      [&](Task& task) { task.admin = image.to_value().admin; },
      [&](Task& task) { task.admin = image.admin()->to_value(); },
      [&](Task& task) { task.logins = image.to_value().logins; },
      [&](Task& task) { task.logins = {{image.logins()[0].to_value()}}; },
      [&](Task& task) { task.logins->front() = (*image.logins().begin()).to_value(); },
      [&](Task& task) { task = tracker::TaskView(image).to_value(); }};
  for (const auto& copy : copies) {
    Task record = whole;
    copy(record);
    edit([&](WriteTxn& txn) {
      EXPECT_TRUE(throws(invalid, {"image"}, [&] { txn.update(tracker::tasks, "web", 1, copy); }));
      EXPECT_TRUE(throws(invalid, {"image"}, [&] { txn.put(tracker::tasks, record); }));
    });
    EXPECT_EQ(db.get(tracker::tasks, "web", 1), whole);
  }
}

TEST_F(SafeDefaults, ATableFromAnImageIsTakenWhereNothingIsLostAndSecretsCanStillBeCleared) {
  using tracker::Task;
  const tracker::Login login{.user = "ana", .password = "hidden"};
  put({.project = "web", .id = 1, .token = "t", .logins = {{login}}, .admin = login});
  const Batch batch = *subscribe(db, {.start = Start::floor()}).next();
  const tracker::Login seen = batch[0].after(tracker::tasks)->admin()->to_value();
  const auto update = [&](const std::function<void(Task&)>& change) {
    edit([&](WriteTxn& txn) { txn.update(tracker::tasks, "web", 1, change); });
    return db.get(tracker::tasks, "web", 1).value();
  };
  EXPECT_EQ(update([&](Task& task) { task.logins->push_back(seen); }).logins,
            (std::vector{login, seen}));
  const Task renewed = update([&](Task& task) {
    task.admin = seen;
    task.admin->password = "new";
  });
  EXPECT_EQ(renewed.admin->password, "new");
  EXPECT_EQ(renewed.token, "t");
  EXPECT_EQ(update([](Task& task) { task.admin->password.reset(); }).admin, seen);
}

TEST_F(SafeDefaults, AnImageFromBeforeASecretWasSetCannotEraseIt) {
  put({.project = "web", .id = 1});
  const Batch batch = *subscribe(db, {.start = Start::floor()}).next();
  put({.project = "web", .id = 1, .token = "hidden"});
  edit([&](WriteTxn& txn) {
    EXPECT_TRUE(throws(invalid, {"image"}, [&] { txn.put(batch[0].row()); }));
  });
  EXPECT_EQ(db.get(tracker::tasks, "web", 1)->token, "hidden");
}

TEST_F(SafeDefaults, NoTwoPrimaryKeysHaveOneEventKey) {
  const Database files = open_files(R"(primary_key: "dir,file")");
  put_file(files, R"({"dir":"etc/app","file":"conf"})");
  put_file(files, R"({"dir":"etc","file":"app/conf"})");
  put_file(files, R"({"dir":"etc%2Fapp","file":"100%"})");
  EXPECT_EQ(replay(files),
            (Lines{"File Inserted insert etc%2Fapp/conf", "File Inserted insert etc/app/conf",
                   "File Inserted insert etc%252Fapp/100%"}));
  EXPECT_EQ(replay(files, {.topics = {{"File", "etc%2Fapp/conf"}}}),
            Lines{"File Inserted insert etc%2Fapp/conf"});
}

TEST_F(SafeDefaults, APositionFromWithinASnapshotIsRefused) {
  add_many_people(1500);
  Subscription feed = subscribe(db, {.start = Start::snapshot()});
  const Batch first = *feed.next();
  for (const Position position : {first.position(), feed.position()}) {
    EXPECT_TRUE(throws(ErrorCode::other_history, {"new snapshot"},
                       [&] { subscribe(db, {.start = Start::after(position)}); }));
  }
  const Batch last = *feed.next();
  EXPECT_EQ(last.position(), db.snapshot().position());
  EXPECT_EQ(feed.position(), last.position());
}

TEST_F(SafeDefaults, ACountIsNotDoubledByARestoreOrAFailover) {
  add_many_people(1500);
  ASSERT_EQ(count_people(db, Start::snapshot()), 1500);
  add_person("ana");
  ASSERT_EQ(count_people(db), 1501);
  add_person("bo");

  wakedb::replay(db.path(), directory / "restored");
  EXPECT_EQ(count_people(Database::open(directory / "restored")), 1502);

  const Database replica = create_replica(directory / "replica", first_record(db));
  LogReader log = db.read_log(0);
  while (const auto transaction = log.next(Wait::none())) {
    append_record(replica, transaction->record()).wait();
    // The rows of a snapshot's first batch must come with the word that it was cut short.
    if (transaction->revision() == 2) {
      EXPECT_TRUE(consumer_status(replica, "counter")->in_snapshot);
    }
  }
  backup(replica.path(), directory / "promoted");
  EXPECT_EQ(count_people(Database::open(directory / "promoted")), 1502);
}

TEST_F(SafeDefaults, AReconcilerHearsOfTheKeyThatARowHasLeft) {
  const Database files = open_files(R"(primary_key: "file", event_key: "host")");
  put_file(files, R"({"file":"f","host":"a"})");
  const Reconciler reconciler(files, hearing_keys());
  EXPECT_EQ(heard_once_settled(reconciler), Lines{"a"});
  put_file(files, R"({"file":"f","host":"b"})");
  EXPECT_EQ(heard_once_settled(reconciler), (Lines{"a", "b"}));
  put_file(files, R"({"file":"f","host":"b","dir":"etc"})");
  EXPECT_EQ(heard_once_settled(reconciler), Lines{"b"});
}

TEST_F(SafeDefaults, AWriteThatOnlyCarriesAReconcilersNameWakesIt) {
  const Reconciler reconciler(db, hearing_keys());
  EXPECT_EQ(heard_once_settled(reconciler), Lines{});
  db.write({.type = tracker::Edit, .actor = "hearer"},
           [](WriteTxn& txn) { txn.put(tracker::people, {.name = "ana"}); });
  EXPECT_EQ(heard_once_settled(reconciler), Lines{"ana"});
}

TEST_F(SafeDefaults, AReconcilersFailuresAreReportedUnlessItsOwnerListens) {
  listen();
  add_person("ana");
  ReconcilerOptions options{
      .name = "dns", .reconcile = [](const std::string&) { return Outcome::terminal("no route"); }};
  EXPECT_TRUE(Reconciler(db, options).wait_attempted(patience));
  EXPECT_EQ(take_heard(),
            Lines{R"(reconciler "dns" failed: key "ana", attempt 1 (terminal): no route)"});

  options.name = "quiet";
  options.on_failure = [](const KeyFailure&) {};
  EXPECT_TRUE(Reconciler(db, options).wait_attempted(patience));
  EXPECT_EQ(take_heard(), Lines{});

  options.name = "doomed";
  options.reconcile = [](const std::string&) { return Outcome::fatal("no licence"); };
  {
    const Reconciler doomed(db, options);
    EXPECT_TRUE(eventually([&] { return !doomed.active(); }));
  }
  EXPECT_NE(take_heard().at(0).find("no licence"), std::string::npos);
}

TEST_F(SafeDefaults, InsideAWriteAReconcilerCannotBeStoppedButCanBeDestroyed) {
  // The second is another handle, whose threads wait for the lock in the kernel.
  for (const Database& handle : {db, Database::open(db.path(), buffered())}) {
    std::latch about_to_write(1);
    const auto write = [&](const Attempt& attempt) {
      about_to_write.count_down();
      std::async(std::launch::async, [attempt] { attempt.write({}, [](WriteTxn&) {}); }).get();
      return Outcome::done();
    };
    std::optional<Reconciler> reconciler(std::in_place, handle,
                                         ReconcilerOptions{.name = "writer", .reconcile = write});
    ASSERT_TRUE(reconciler->wait_settled(patience));
    edit([&](WriteTxn&) {
      reconciler->enqueue("key");
      about_to_write.wait();
      EXPECT_TRUE(throws(ErrorCode::misuse, {"inside a write"}, [&] { reconciler->stop(); }));
      EXPECT_TRUE(
          throws(ErrorCode::misuse, {"inside a write"}, [&] { reconciler->wait_settled(); }));
      reconciler.reset();
    });
    EXPECT_FALSE(db.consumer_is_active("writer"));
  }
}

TEST_F(SafeDefaults, ALockTimeoutDoesNotEndAConsumer) {
  add_person("ana");
  std::atomic<int> waits_given_up = 0;
  const auto give_up = [&](std::string_view, Duration) { return ++waits_given_up < 0; };
  const Database hasty =
      Database::open(db.path(), {.durability = Durability::buffered, .on_wait = give_up});
  Consumer mailer = Consumer::open(hasty, {.name = "mailer"}).value();
  ASSERT_TRUE(mailer.next());
  edit([&](WriteTxn&) {
    mailer.acknowledge();
    EXPECT_TRUE(eventually([&] { return waits_given_up >= 2; }));
  });
  EXPECT_TRUE(wait_for_consumer(db, "mailer", 1, patience));
  EXPECT_FALSE(mailer.next(Wait::none()));
}

TEST_F(SafeDefaults, AConsumerThatCannotStoreItsPositionSaysSo) {
  listen();
  add_person("ana");
  std::optional<Consumer> mailer = Consumer::open(db, {.name = "mailer"});
  ASSERT_TRUE(mailer->next());
  edit([&](WriteTxn&) {
    mailer->acknowledge();
    mailer.reset();
  });
  EXPECT_TRUE(take_heard().at(0).starts_with(R"(consumer "mailer" failed)"));
  EXPECT_EQ(consumer_status(db, "mailer")->position.revision, 0U);
}

}  // namespace
}  // namespace wakedb::testing
