#include "support/nomad.h"

#include <simdjson.h>
#include <wakedb/json.h>
#include <wakedb/subscription.h>

#include "support/files.h"

namespace wakedb::testing {
namespace {

using simdjson::dom::array;
using simdjson::dom::element;

Schema orchestrator() { return Schema::load(data_path("nomad/orchestrator.fbs")); }

void put(WriteTxn& txn, std::string_view table, element json) {
  const RowBuffer row = row_from_json(txn.schema().table(table), simdjson::minify(json));
  txn.put(row.row());
}

void apply_op(WriteTxn& txn, element op) {
  if (op["put"].error() == simdjson::SUCCESS) return put(txn, op["put"], op["row"]);
  const std::string_view table = op["delete"];
  const RowBuffer key = key_from_json(txn.schema().table(table), simdjson::minify(op["key"]));
  txn.erase(table, key.row());
}

void apply_change(WriteTxn& txn, element change) {
  const std::string_view table = change["table"];
  if (!change["after"].is_null()) return put(txn, table, change["after"]);
  const RowBuffer row =
      row_from_json(txn.schema().table(table), simdjson::minify(change["before"]));
  txn.erase(table, row.row());
}

std::vector<std::string> frames_of(const Database& db, const SubscribeOptions& options) {
  Subscription feed = subscribe(db, options);
  std::vector<std::string> frames;
  while (const auto batch = feed.next(Wait::none())) frames.push_back(to_json(*batch));
  return frames;
}

void expect_the_recorded_stream(const Database& db) {
  const std::vector<std::string> recorded = read_lines(data_path("nomad/events.jsonl"));
  const std::vector<std::string> frames = frames_of(db, {.start = Start::floor()});
  ASSERT_EQ(frames.size(), recorded.size());
  EXPECT_EQ(hits_in(frames).size(), 221U);
  for (std::size_t line = 0; line < frames.size(); ++line) {
    EXPECT_TRUE(same_events(frames[line], recorded[line])) << "line " << line + 1;
    EXPECT_EQ(frames[line].find("s3cr3t-"), std::string::npos);
  }
}

void expect_the_recorded_answers(const Database& db) {
  const std::vector<NomadQuery> queries = nomad_queries();
  ASSERT_EQ(queries.size(), 13U);
  for (const NomadQuery& query : queries) {
    SubscribeOptions options{.namespaces = {query.event_namespace}, .start = Start::floor()};
    for (const std::string& topic : query.topics)
      options.topics.push_back(TopicFilter::parse(topic));
    EXPECT_EQ(hits_in(frames_of(db, options)), query.answer) << query.text;
  }
}

TEST(Nomad, TheRecordingGivesNomadsEventsAndAnswersBeforeAndAfterAReopen) {
  const TempDirectory directory;
  const Database db = Database::create(directory / "db", orchestrator());
  simdjson::dom::parser parser;
  for (const std::string& line : read_lines(data_path("nomad/transactions.jsonl"))) {
    const element transaction = parser.parse(line);
    db.write({.type = std::string_view(transaction["type"])}, [&](WriteTxn& txn) {
      for (const element op : array(transaction["ops"])) apply_op(txn, op);
    });
  }
  expect_the_recorded_stream(db);
  expect_the_recorded_answers(db);
  db.close();

  const Database reopened = Database::open(directory / "db");
  expect_the_recorded_stream(reopened);
  expect_the_recorded_answers(reopened);
}

TEST(Nomad, EveryMapperVectorPassesThroughADatabase) {
  const TempDirectory directory;
  const Schema schema = orchestrator();
  const std::vector<std::string> cases = read_lines(data_path("vectors/events.jsonl"));
  ASSERT_EQ(cases.size(), 60U);
  simdjson::dom::parser parser;
  for (const std::string& line : cases) {
    const element vector = parser.parse(line);
    const std::string_view name = vector["name"];
    SCOPED_TRACE(name);
    const array changes = vector["changes"];
    const MessageType type = std::string_view(vector["message_type"]);
    const Database db = Database::create(directory / name, schema);

    const Commit before = db.write({.type = type}, [&](WriteTxn& txn) {
      for (const element change : changes) {
        if (!change["before"].is_null()) put(txn, change["table"], change["before"]);
      }
    });
    const Commit commit =
        db.write({.type = type, .index = std::uint64_t(vector["index"])}, [&](WriteTxn& txn) {
          for (const element change : changes) apply_change(txn, change);
        });
    EXPECT_EQ(commit.changes, changes.size());

    const auto frames = frames_of(db, {.start = Start::after(before.revision)});
    ASSERT_EQ(frames.size(), array(vector["events"]).size() == 0 ? 0U : 1U);
    for (const std::string& frame : frames) EXPECT_TRUE(same_events(frame, line));
  }
}

TEST(Nomad, TheComparisonForgivesOnlyAbsentZeros) {
  const auto frame = [](const std::string& members, const std::string& fields) {
    return R"({"Events":[{)" + members + R"("Payload":{"Job":{)" + fields + "}}}]}";
  };
  EXPECT_TRUE(same_events(frame(R"("Op":"insert","Index":3,)", R"("a":0,"b":{"x":1,"y":2})"),
                          frame(R"("FilterKeys":null,)", R"("b":{"y":2,"x":1},"c":[])")));
  EXPECT_FALSE(same_events(frame(R"("Index":3,)", ""), frame(R"("Index":4,)", "")));
  EXPECT_FALSE(same_events(frame("", R"("a":"x")"), frame("", "")));
  EXPECT_FALSE(same_events(frame("", R"("b":{"x":0})"), frame("", R"("b":{})")));
  EXPECT_FALSE(
      same_events(frame("", R"("a":9007199254740993)"), frame("", R"("a":9007199254740992)")));
  EXPECT_FALSE(same_events(frame("", ""), R"({"Events":[]})"));
}

}  // namespace
}  // namespace wakedb::testing
