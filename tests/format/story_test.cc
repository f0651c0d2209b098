// Each format has a database with the same story, which every release must read as these tests say.
// A release may migrate one in open(), but may change neither the files nor what is expected.

#include "format/story.h"

#include <gtest/gtest.h>
#include <wakedb/wakedb.h>

#include <filesystem>
#include <map>
#include <tuple>

#include "support/errors.h"
#include "support/files.h"

namespace wakedb::testing {
namespace {

using Lines = std::vector<std::string>;

Revision last_revision() { return story::steps().size() - 1; }

struct ModelRow {
  std::string json = {};
  Revision created = 0;
  Revision modified = 0;
};
/// By table, and then by key.
using Model = std::map<std::string, std::map<std::string, ModelRow>>;

Model model_at(Revision end) {
  Model model;
  for (Revision revision = 1; revision <= end; ++revision) {
    for (const story::Write& write : story::steps()[revision].writes) {
      auto& rows = model[write.table];
      ModelRow& row = rows.try_emplace(write.key, ModelRow{.created = revision}).first->second;
      row = {write.row, row.created, revision};
      if (write.row.empty()) rows.erase(write.key);
    }
  }
  return model;
}

/// Empty if there was no such row.
std::string json_at(Revision revision, const story::Write& write) {
  return model_at(revision)[write.table][write.key].json;
}

std::string text_of(const std::optional<Row>& row) {
  return row ? to_json(*row, Hide::nothing) : "";
}

/// `json` as text_of() would give it, less the fields that `without` sets to null.
std::string text_of(const TableDef& table, const std::string& json, const char* without = "{}") {
  if (json.empty()) return "";
  const RowBuffer whole = row_from_json(table, json);
  const RowBuffer patched = patch_from_json(whole.row(), without);
  return text_of(patched.row());
}

Lines keys_of(Scan scan) {
  Lines keys;
  for (const Row& row : scan) keys.push_back(key_text(row));
  return keys;
}

void expect_row(const Row& row, const ModelRow& wanted) {
  EXPECT_EQ(text_of(row), text_of(*row.table, wanted.json));
  EXPECT_EQ(row.created, wanted.created);
  EXPECT_EQ(row.modified, wanted.modified);
}

void expect_state(const Snapshot& snapshot) {
  SCOPED_TRACE(snapshot.revision());
  Model model = model_at(snapshot.revision());
  const Schema schema = snapshot.schema();
  for (const TableDef& table : schema.tables()) {
    const auto& wanted = model[table.name];
    EXPECT_EQ(snapshot.scan(table).count(), wanted.size()) << table.name;
    for (const Row& row : snapshot.scan(table)) expect_row(row, wanted.at(key_to_json(row)));
    for (const auto& [key, row] : wanted) {
      const RowBuffer holder = key_from_json(table, key);
      expect_row(snapshot.get(table, holder.row()).value(), row);
    }
  }
}

void expect_every_state(const Database& database) {
  for (Revision revision = story::floor; revision <= last_revision(); ++revision) {
    const Snapshot snapshot = database.snapshot_at(story::time_of(revision));
    ASSERT_EQ(snapshot.revision(), revision);
    ASSERT_EQ(snapshot.schema().tables().size(), revision < story::migration ? 2U : 3U);
    expect_state(snapshot);
  }
}

void expect_change(const Change& change, Revision revision, const story::Write& write) {
  EXPECT_EQ(change.table().name + key_to_json(change.row()), write.table + write.key);
  EXPECT_EQ(text_of(change.before()), text_of(change.table(), json_at(revision - 1, write)));
  EXPECT_EQ(text_of(change.after()), text_of(change.table(), write.row));
}

std::string outline(const Event& event) {
  std::string text;
  for (const std::string_view part :
       {event.topic(), event.type(), to_string(event.op()), event.key(), event.event_namespace()}) {
    text.append(part) += ' ';
  }
  for (const std::string_view key : event.filter_keys()) text += key;
  return text;
}

void expect_event(const Event& event, Revision revision, const story::Write& write) {
  EXPECT_EQ(event.revision(), revision);
  EXPECT_EQ(outline(event), write.event);
  // `note` became secret later, and is hidden in earlier events too.
  const char* hidden = write.table == "tasks" ? R"({"text":null,"token":null,"note":null})" : "{}";
  EXPECT_EQ(text_of(event.before()), text_of(event.table(), json_at(revision - 1, write), hidden));
  EXPECT_EQ(text_of(event.after()), text_of(event.table(), write.row, hidden));
}

struct Sample {
  const char* name;
  const char* folder;
  /// Of the last record. Positions and digests that were kept elsewhere rest on its very bytes.
  std::uint64_t chain;
  bool is_packed_first = false;
};

void PrintTo(const Sample& sample, std::ostream* out) { *out << sample.name; }

constexpr Sample format_1{"Format1", "format-1/state", 8700746796546635347U};
constexpr Sample format_1_packed{"Format1Packed", format_1.folder, format_1.chain, true};
constexpr Sample format_2{"Format2", "format-2/state", 3779559195596129740U};

class Story : public ::testing::TestWithParam<Sample> {
 protected:
  Story() {
    if (!GetParam().is_packed_first) return;
    pack(db);
    EXPECT_GT(db.stats().packs, 0U);
  }

  std::string copy_of(const Sample& sample) const {
    std::filesystem::copy(data_path(sample.folder), directory / "state",
                          std::filesystem::copy_options::recursive);
    return directory / "state";
  }

  const Schema first = Schema::load(data_path("format-1/first.fbs"));
  const Schema second = Schema::load(data_path("format-1/second.fbs"));
  TempDirectory directory;
  std::string path = copy_of(GetParam());
  Database db = Database::open(path, second, {.create = false});
};

INSTANTIATE_TEST_SUITE_P(Sample, Story, ::testing::Values(format_1, format_1_packed, format_2),
                         ::testing::PrintToStringParamName());

class FirstStory : public Story {};
INSTANTIATE_TEST_SUITE_P(Sample, FirstStory, ::testing::Values(format_1, format_1_packed),
                         ::testing::PrintToStringParamName());

TEST_P(Story, EveryRowOfThePresentAndOfEachPastStateIsThere) {
  ASSERT_EQ(db.revision(), last_revision());
  EXPECT_EQ(db.schema(), second);
  expect_state(db.snapshot());
  expect_every_state(db);
  EXPECT_TRUE(throws(ErrorCode::trimmed, {}, [&] { db.snapshot_at(story::floor - 1); }));
  // The one row given here in full keeps the comparisons above from being empty.
  const Snapshot now = db.snapshot();
  EXPECT_EQ(text_of(now.get("tasks", {"web", -7})),
            R"({"project":"web","id":-7,"owner":"zoë","tags":["red","big"],"weight":-0.5,)"
            R"("state":"Failed","place":{"city":"Oslo","at":{"x":1.5,"y":-2}},)"
            R"("spec":{"cpu":[1,2]},"priority":3})");
}

TEST_P(Story, KeysAndIndexesKeepTheirOrder) {
  const Snapshot now = db.snapshot();
  const auto by = [&](const char* index) { return now.scan_index("tasks", index); };
  EXPECT_EQ(keys_of(now.scan("tasks")), (Lines{"api/3", "api/4", "web/-7", "web/1", "web/2"}));
  EXPECT_EQ(keys_of(now.scan("alarms")), Lines{"false/4000000000"});
  EXPECT_EQ(keys_of(by("by_weight")), (Lines{"web/1", "web/-7", "api/3"}));
  EXPECT_EQ(keys_of(by("by_text")), (Lines{"api/4", "api/3"}));
  EXPECT_EQ(keys_of(by("by_text").eq(story::long_text('z'))), Lines{"api/3"});
  EXPECT_EQ(keys_of(by("by_city").eq("Oslo")), (Lines{"web/-7", "api/4"}));
  EXPECT_EQ(keys_of(by("by_slug")), (Lines{"web/2", "web/1"}));
  EXPECT_EQ(keys_of(by("by_priority")), (Lines{"web/1", "api/3", "api/4", "web/-7", "web/2"}));
  const Snapshot past = db.snapshot_at(story::migration - 1);
  EXPECT_EQ(keys_of(past.scan_index("tasks", "by_tag").eq("red")), (Lines{"api/3", "web/-7"}));
}

TEST_P(Story, TheLogHasEveryTransactionAfterTheFloor) {
  LogReader log = db.read_log(story::floor);
  std::optional<std::uint64_t> index = story::steps()[story::floor].index;
  for (Revision revision = story::floor + 1; revision <= last_revision(); ++revision) {
    SCOPED_TRACE(revision);
    const story::Step& step = story::steps()[revision];
    const Transaction logged = log.next(Wait::none()).value();
    if (step.index) index = step.index;
    EXPECT_EQ(std::tuple(logged.revision(), logged.time(), logged.index(), logged.is_migration()),
              std::tuple(revision, story::time_of(revision), index, revision == story::migration));
    EXPECT_EQ(std::tuple(logged.type(), logged.actor(), logged.reason()),
              std::tuple(step.type, step.actor, step.reason));
    ASSERT_EQ(logged.changes().size(), step.writes.size());
    for (std::size_t at = 0; at < step.writes.size(); ++at) {
      expect_change(logged.changes()[at], revision, step.writes[at]);
    }
  }
  EXPECT_FALSE(log.next(Wait::none()));
  EXPECT_EQ(log.position().chain, GetParam().chain);
  EXPECT_FALSE(LogQuery(db, {.actors = {"installer"}}).next().value().schema_changes.empty());
}

TEST_P(Story, EveryRowHasItsHistory) {
  std::map<std::pair<std::string, std::string>, std::vector<Revision>> changed;
  for (Revision revision = 1; revision <= last_revision(); ++revision) {
    for (const story::Write& write : story::steps()[revision].writes) {
      std::vector<Revision>& revisions = changed[{write.table, write.key}];
      if (revision > story::floor) revisions.push_back(revision);
    }
  }
  for (const auto& [name, wanted] : changed) {
    const RowBuffer key = key_from_json(second.table(name.first), name.second);
    std::vector<Revision> found;
    for (const RowVersion& version : db.history(name.first, key.row())) {
      const Revision revision = found.emplace_back(version.transaction.revision());
      expect_change(version.change(), revision, story::steps()[revision].writes[version.ordinal]);
    }
    EXPECT_EQ(found, wanted) << name.first << name.second;
  }
}

TEST_P(Story, EveryEventComesOnceAndInOrder) {
  Subscription feed = subscribe(db, {.start = Start::floor(), .to = last_revision()});
  std::vector<std::uint64_t> indexes;
  for (Revision revision = story::floor + 1; revision <= last_revision(); ++revision) {
    std::vector<story::Write> wanted = story::steps()[revision].writes;
    std::erase_if(wanted, [](const story::Write& write) { return write.event.empty(); });
    if (wanted.empty()) continue;
    const Batch batch = feed.next().value();
    indexes.push_back(batch.index());
    ASSERT_EQ(batch.size(), wanted.size()) << revision;
    for (std::size_t at = 0; at < wanted.size(); ++at)
      expect_event(batch[at], revision, wanted[at]);
  }
  EXPECT_FALSE(feed.next());
  EXPECT_EQ(indexes, (std::vector<std::uint64_t>{50, 50, 70, 70}));
}

TEST_P(Story, TheTrimThePolicyAndTheLastIndexAreKept) {
  const Stats stats = db.stats();
  EXPECT_EQ(stats.floor, story::floor);
  EXPECT_EQ(stats.last_trim.value().actor, "janitor");
  EXPECT_EQ(stats.last_trim.value().time, story::time_of(story::last_folded));
  EXPECT_EQ(db.retention(), (RetentionPolicy{.max_bytes = 1U << 30U, .cap_bytes = 1U << 31U}));
  EXPECT_EQ(db.last_index(), story::last_index);
}

TEST_P(Story, TheConsumerResumesWhereItWas) {
  const Snapshot now = db.snapshot();
  EXPECT_EQ(now.consumers().size(), 2U);
  EXPECT_EQ(now.consumer_position("counter"), db.snapshot_at(story::consumer_revision).position());
  EXPECT_EQ(now.note("counter", std::string("a\0b", 3)), "noted");
  Consumer counter = Consumer::open(db, {.name = "counter"}).value();
  EXPECT_EQ(counter.next().value().revision(), 9U);
}

TEST_P(Story, TheReconcilerKeepsItsFailureAndResumesWithoutAResync) {
  const ConsumerStatus status = consumer_status(db, "placer").value();
  EXPECT_TRUE(status.is_reconciler);
  EXPECT_EQ(status.position.revision, story::reconciler_revision);
  EXPECT_EQ(status.requeued, 1U);
  ASSERT_EQ(status.failures.size(), 1U);
  const KeyFailure& failure = status.failures[0];
  EXPECT_EQ(std::tuple(failure.key, failure.reason, failure.attempts, failure.terminal()),
            std::tuple("api/3", "no room", 1U, true));

  Lines keys;
  const auto record = [&](const std::string& key) {
    // Whether the requeue is due depends on today's date.
    if (key != "api/4") keys.push_back(key);
    return Outcome::done();
  };
  Reconciler placer(db, {.name = "placer", .topics = {"Task"}, .reconcile = record});
  placer.wait_attempted();
  placer.stop();
  EXPECT_EQ(keys, (Lines{"web/1", "tmp/1"}));
}

TEST_P(Story, ItVerifiesAndCanBeCopied) {
  const Verified verified = verify_database(path);
  EXPECT_EQ(std::tuple(verified.floor, verified.revision, verified.rows, verified.index_entries),
            std::tuple(story::floor, last_revision(), 7U, 14U));
  backup(path, directory / "backup");
  replay(path, directory / "replayed");
  expect_every_state(Database::open(directory / "backup"));
  expect_every_state(Database::open(directory / "replayed"));
}

TEST_P(Story, AReplayKeepsTheConsumersAndThePolicy) {
  replay(path, directory / "replayed");
  const Database copy = Database::open(directory / "replayed");
  EXPECT_EQ(copy.retention(), db.retention());
  EXPECT_EQ(copy.last_index(), db.last_index());
  for (const ConsumerStatus& original : consumer_statuses(db)) {
    const ConsumerStatus kept = consumer_status(copy, original.name).value();
    EXPECT_EQ(kept.position, original.position);
    EXPECT_EQ(kept.failures.size(), original.failures.size());
  }
}

// Format 1 does not tell where a consumer was before a trim.
TEST_P(FirstStory, AReconcilerWhosePastPositionWasTrimmedAwayResyncsInAReplay) {
  replay(path, directory / "replayed", {.to = story::floor});
  const Database copy = Database::open(directory / "replayed");
  EXPECT_TRUE(consumer_status(copy, "placer").value().trimmed);
  const auto done = [](const std::string&) { return Outcome::done(); };
  EXPECT_TRUE(Reconciler(copy, {.name = "placer", .reconcile = done}).wait_settled());
  EXPECT_EQ(consumer_status(copy, "placer").value().lag, 0U);
}

TEST_P(FirstStory, OnlyAWriterThatIsAloneUpgradesIt) {
  db.close();
  std::filesystem::remove_all(path);
  copy_of(GetParam());
  const auto version_in = [&](const char* file) { return read_file(path + file).at(8); };
  {
    // Release 1.0 can open beside this reader, since both files still say that it may.
    const Database reader = Database::open(path, {.read_only = true});
    expect_every_state(reader);
    EXPECT_TRUE(
        throws(ErrorCode::busy, {"format 1", "close every"}, [&] { Database::open(path); }));
    EXPECT_EQ(version_in("/identity"), 1);
    EXPECT_EQ(version_in("/control"), 1);
  }
  const Schema unrelated = Schema::parse(R"(include "wakedb.fbs";
    table Other (stored: "tasks", primary_key: "name") { name: string; })");
  EXPECT_TRUE(throws(ErrorCode::schema_mismatch, {}, [&] { Database::open(path, unrelated); }));
  EXPECT_EQ(version_in("/identity"), 1);
  expect_every_state(Database::open(path));
  EXPECT_EQ(version_in("/identity"), 2);
  EXPECT_EQ(verify_database(path).revision, last_revision());
}

TEST_P(Story, AProgramOfTheFirstSchemaStillWritesToIt) {
  db.close();
  db = Database::open(path, first);
  const auto put = [&](const char* json) {
    const RowBuffer row = row_from_json(first.table("tasks"), json);
    return db.write({.type = "Assign"}, [&](WriteTxn& txn) { txn.put(row.row()); });
  };
  EXPECT_TRUE(throws(ErrorCode::unique_violation, {"by_slug"},
                     [&] { put(R"({"project":"web","id":9,"slug":"docs"})"); }));
  EXPECT_EQ(put(R"({"project":"web","id":2})").revision, last_revision() + 1);
  db.fold();
  const Snapshot now = db.snapshot();
  EXPECT_EQ(keys_of(now.scan_index("tasks", "by_priority").eq(200)), Lines{"web/2"});
  EXPECT_EQ(verify_database(path).revision, last_revision() + 1);
  EXPECT_EQ(db.diff(last_revision(), now.revision()).size(), 1U);
}

}  // namespace
}  // namespace wakedb::testing
