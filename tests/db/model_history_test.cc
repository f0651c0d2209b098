#include <gtest/gtest.h>
#include <wakedb/admin.h>
#include <wakedb/forget.h>
#include <wakedb/json.h>

#include <algorithm>
#include <iostream>
#include <random>

#include "db/history_model.h"
#include "support/errors.h"
#include "support/eventually.h"
#include "support/files.h"
#include "support/manual_clock.h"
#include "support/seed.h"
#include "support/stored_bytes.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

/// Random commits to a table that keeps its history and to one that is given a short history after
/// a while, among packs, trims and erasures, through two handles.
class AgeingModel : public ::testing::Test {
 protected:
  using RowName = HistoryModel::RowName;

  struct Fingerprint {
    Revision after = 0;
    Revision to = 0;
    std::string text;
  };

  static constexpr std::chrono::seconds age = 1h;

  static Schema schema_with(const std::string& attribute) {
    return Schema::parse(R"(include "wakedb.fbs";
      table Person (stored: "people", primary_key: "name", index: "by_mark=mark") {
        name: string; mark: string; text: string;
      }
      table Beat (stored: "beats", primary_key: "name")" +
                         attribute + ") { name: string; mark: string; text: string; }");
  }

  AgeingModel() : handles{Database::create(path, schema_with(""), options)}, model(handles[0]) {
    reopen();
  }

  std::uint64_t below(std::uint64_t bound) { return random() % bound; }
  bool one_in(std::uint64_t odds) { return below(odds) == 0; }
  const Database& any_handle() { return handles[below(handles.size())]; }
  Revision readable_revision(const Database& db) {
    const Revision floor = db.snapshot().floor();
    return floor + below(model.revision() - floor + 1);
  }
  RowName random_row(const char* table) { return {table, "row " + std::to_string(below(12))}; }
  RowName random_row() { return random_row(one_in(2) ? "people" : "beats"); }

  void reopen() {
    tail.reset();
    handles.clear();
    while (handles.size() < 2) handles.push_back(Database::open(path, options));
  }

  /// No other image has its mark. The text is long at times, and mostly that of the row's last one.
  std::string random_image(const RowName& row) {
    std::string& text = texts[row];
    if (one_in(5)) text.assign(one_in(30) ? 20000 : below(900), static_cast<char>('a' + below(26)));
    return R"({"name":")" + row.second + R"(","mark":")" + std::to_string(random() | 1ULL << 63U) +
           R"(","text":")" + text + R"("})";
  }

  void commit(bool beats_only) {
    const HistoryModel::Rows present = model.rows_at(model.revision());
    std::vector<HistoryModel::Write> writes;
    for (std::uint64_t count = 1 + below(4); count > 0; --count) {
      const RowName row = beats_only ? random_row("beats") : random_row();
      if (std::ranges::count(writes, row, &HistoryModel::Write::row) > 0) continue;
      writes.push_back({row, present.contains(row) && one_in(5) ? "" : random_image(row)});
    }
    const Database& db = any_handle();
    const std::string actor = "actor " + std::to_string(below(5));
    db.write({.actor = actor}, [&](WriteTxn& txn) {
      const Schema schema = txn.schema();
      for (const auto& [row, after] : writes) {
        if (after.empty()) {
          txn.erase(row.first, {row.second});
          continue;
        }
        const RowBuffer image = row_from_json(schema.table(row.first), after);
        txn.put(image.row());
      }
    });
    model.add(db, actor, writes);
  }

  /// Waits for the background to let all expire that should, so that nothing more expires until the
  /// clock or the consumer moves again.
  void await_expiry() {
    const auto due = [&] {
      return std::min(model.revision_at(clock.now() - age), consumer.value_or(UINT64_MAX));
    };
    const auto has_expired = [&] {
      if (!model.has_short_lived(handles[0].snapshot().floor("beats"), due())) return true;
      clock.advance(1s);
      return false;
    };
    ASSERT_TRUE(eventually(has_expired, 1ms));
    const Snapshot now = handles[0].snapshot();
    EXPECT_LE(now.floor("beats"), std::max({due(), now.floor(), expired_through}));
    EXPECT_GE(now.floor("beats"), std::exchange(expired_through, now.floor("beats")));
    EXPECT_EQ(now.floor("people"), now.floor());
  }

  void move_consumer() {
    const Revision floor = handles[0].snapshot().floor("beats");
    consumer = std::max(floor, model.revision() - below(std::min<Revision>(model.revision(), 40)));
    if (one_in(2)) consumer.reset();
    any_handle().write({}, [&](WriteTxn& txn) {
      if (consumer) {
        txn.set_consumer_position("reader", model.position_of(*consumer));
      } else {
        txn.drop_consumer("reader");
      }
    });
    await_expiry();
  }

  void trim() {
    const Revision floor = handles[0].snapshot().floor();
    const Revision most = consumer.value_or(model.revision());
    const Revision through = floor + below((most - floor) / 2 + 1);
    EXPECT_EQ(any_handle().trim(through).floor, through);
  }

  void forget_rows() {
    const char* table = one_in(4) ? "beats" : "people";
    std::vector<RowName> rows = {random_row(table)};
    if (const RowName other = random_row(table); other != rows[0]) rows.push_back(other);
    std::vector<std::vector<Value>> keys;
    keys.reserve(rows.size());
    for (const RowName& row : rows) keys.push_back({row.second});
    const Database& db = any_handle();
    const Revision floor = db.snapshot().floor(table);
    const auto with_a_past =
        std::ranges::count_if(rows, [&](const RowName& row) { return model.has_past(row, floor); });

    const Forgotten planned = forget(db, table, keys, {.dry_run = true});
    ASSERT_EQ(db.revision(), model.revision());
    const Forgotten done = forget(db, table, keys, {.actor = "dpo", .reason = "x", .force = true});
    EXPECT_EQ(std::pair(done.rows, done.changes), std::pair(planned.rows, planned.changes));
    EXPECT_GE(done.rows, static_cast<std::uint64_t>(with_a_past));
    ASSERT_EQ(done.revision.has_value(), done.rows > 0);
    expect_stored_nowhere(path, model.erase_pasts(rows));
    if (!done.revision) return;
    EXPECT_EQ(db.read_log(model.revision()).next(Wait::none()).value().forgotten_rows(), done.rows);
    model.add(db, "dpo", {});
    erasures.push_back(model.revision());
  }

  /// It searches for a few of them.
  void expect_stored_nowhere(const std::string& database, std::vector<std::string> images) {
    std::ranges::shuffle(images, random);
    images.resize(std::min<std::size_t>(images.size(), 4));
    for (const std::string& image : images) {
      const std::string mark = image.substr(image.find("mark") + 7, 19);
      bool is_stored = false;
      // The background may remove a file between the listing and the reading.
      EXPECT_TRUE(eventually([&] {
        try {
          is_stored = is_stored_anywhere(database, mark);
          return true;
        } catch (const std::runtime_error&) {
          return false;
        }
      }));
      EXPECT_FALSE(is_stored) << image.substr(0, 60);
    }
  }

  void keep_a_digest() {
    const Database& db = any_handle();
    const Revision after = readable_revision(db);
    const Revision to = after + below(model.revision() - after + 1);
    digests.push_back({after, to, digest(db, after, to).text});
    if (digests.size() > 8) digests.erase(digests.begin() + static_cast<std::ptrdiff_t>(below(8)));
  }

  void compare_some(const Database& db) {
    model.compare_state(db.snapshot_at(readable_revision(db)));
    model.compare_history(db, random_row());
    if (one_in(3)) model.compare_diff(db, readable_revision(db), readable_revision(db));
  }

  /// A reader that lags has the files under it replaced.
  void read_on() {
    const Database& db = handles[0];
    if (tail && tail->position().revision < db.snapshot().floor()) {
      EXPECT_TRUE(throws(ErrorCode::trimmed, {}, [&] { tail->next(Wait::none()); }));
      tail.reset();
    }
    if (!tail || one_in(20)) tail = db.read_log(model.position_of(readable_revision(db)));
    model.compare_log(db, *tail, 3);
  }

  void compare_all(const Database& db) {
    const Snapshot now = db.snapshot();
    ASSERT_EQ(now.position(), model.position_of(model.revision()));
    model.compare_state(now);
    for (int i = 0; i < 3; ++i) compare_some(db);
    LogReader log = db.read_log(now.floor());
    model.compare_log(db, log, INT32_MAX);
    for (const Fingerprint& kept : digests) {
      if (kept.after < now.floor()) continue;
      EXPECT_EQ(digest(db, kept.after, kept.to).text, kept.text) << kept.after << "-" << kept.to;
    }
    const Verified verified = verify_database(db.path());
    EXPECT_EQ(verified.revision, model.revision());
    EXPECT_EQ(verified.rows, model.rows_at(model.revision()).size());
  }

  void compare_copy(bool replays) {
    SCOPED_TRACE(replays ? "a replay" : "a backup");
    const TempDirectory target;
    const Snapshot now = handles[0].snapshot();
    EXPECT_EQ(replays ? replay(path, target.path(), {.database = options})
                      : backup(path, target.path(), {.database = options}),
              model.revision());
    expect_stored_nowhere(target.path(), model.images_gone(now));
    const Database copy = Database::open(target.path(), {.read_only = true});
    EXPECT_EQ(copy.snapshot().floor(), now.floor());
    EXPECT_FALSE(model.has_short_lived(now.floor("beats"), copy.snapshot().floor("beats")));
    compare_all(copy);
  }

  void compare_replay_to_the_past() {
    const TempDirectory target;
    ReplayOptions wanted{.to = readable_revision(handles[0]), .database = options};
    const Revision to = *wanted.to->revision();
    SCOPED_TRACE("a replay to revision " + std::to_string(to));
    HistoryModel::Rows rows = model.rows_at(to);
    if (to < handles[0].snapshot().floor("beats")) {
      EXPECT_TRUE(throws(ErrorCode::trimmed, {}, [&] { replay(path, target.path(), wanted); }));
      wanted.without_expired_tables = true;
      std::erase_if(rows, [](const auto& row) { return row.first.first == "beats"; });
    }
    const Revision end = replay(path, target.path(), wanted);
    EXPECT_EQ(verify_database(target.path()).revision, end);

    const Snapshot copy = Database::open(target.path(), {.read_only = true}).snapshot();
    HistoryModel::Rows found;
    for (const char* table : {"beats", "people"}) {
      for (const Row& row : copy.scan(table)) found[{table, key_text(row)}] = to_json(row);
    }
    EXPECT_EQ(found, rows);
  }

  void maintain() {
    const std::uint64_t choice = below(11);
    SCOPED_TRACE("maintenance of kind " + std::to_string(choice));
    if (choice < 3) {
      forget_rows();
    } else if (choice < 5) {
      pack(any_handle());
      expect_stored_nowhere(path, model.images_gone(handles[0].snapshot()));
    } else if (choice < 7) {
      compare_copy(choice == 5);
    } else if (choice == 7) {
      compare_replay_to_the_past();
    } else if (choice == 8) {
      EXPECT_EQ(rebuild(path, {.database = options}), model.revision());
    } else if (choice == 9) {
      trim();
    } else {
      reopen();
    }
    compare_all(any_handle());
  }

  std::mt19937_64 random{seed()};
  ManualClock clock;
  const TempDirectory directory;
  const std::string path = directory / "db";
  const Options options = {.durability = Durability::buffered,
                           .max_unfolded_bytes = 32 << 10,
                           .segment_bytes = 16 << 10,
                           .max_table_bytes = 1 << 30,
                           .clock = &clock,
                           .on_error =
                               [](const BackgroundError& error) {
                                 ADD_FAILURE() << "in the background: " << error.message;
                               },
                           .max_unpacked_bytes = 32 << 10};
  std::vector<Database> handles;
  HistoryModel model;

  std::map<RowName, std::string> texts;
  std::optional<LogReader> tail;
  std::optional<Revision> consumer;
  Revision expired_through = 0;
  std::vector<Fingerprint> digests;
  std::vector<Revision> erasures;
};

TEST_F(AgeingModel, ThePastAgreesWithAModelThroughPackingExpiryAndErasure) {
  const int last_round = rounds(500, 8000);
  bool beats_only = false;
  for (int round = 1; round <= last_round && !HasFailure(); ++round) {
    SCOPED_TRACE("round " + std::to_string(round));
    if (round == 40) {
      any_handle().migrate(schema_with(R"(, history: "1h")"), {.actor = "installer"});
      model.add(handles[0], "installer", {});
    }
    if (one_in(8)) beats_only = !beats_only;
    commit(beats_only);
    if (one_in(10)) {
      clock.advance(std::chrono::minutes(below(30)));
      await_expiry();
    }
    if (one_in(30)) move_consumer();
    if (one_in(15)) keep_a_digest();
    if (one_in(4)) compare_some(any_handle());
    if (one_in(3)) read_on();
    if (one_in(12)) maintain();
  }
  EXPECT_FALSE(erasures.empty());
  EXPECT_GT(expired_through, 40U);
  EXPECT_GT(handles[0].stats().packs, 0U);
  std::cout << model.revision() << " transactions, " << erasures.size() << " erasures\n";
}

}  // namespace
}  // namespace wakedb::testing
