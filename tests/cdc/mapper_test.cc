#include <wakedb/json.h>

#include "cdc/tracker_fixture.h"

namespace wakedb::testing {
namespace {

using namespace tracker;
using Mapper = TrackerTest;

template <typename B>
constexpr bool has_begin = requires { std::declval<B>().begin(); };
template <typename B>
constexpr bool has_events = requires { std::declval<B>().events(); };
template <typename B>
constexpr bool has_subscript = requires { std::declval<B>()[0]; };
template <typename B>
constexpr bool has_actor = requires { std::declval<B>().actor(); };
template <typename B>
constexpr bool has_reason = requires { std::declval<B>().reason(); };
template <typename B>
constexpr int ways_to_read =
    has_begin<B> + has_events<B> + has_subscript<B> + has_actor<B> + has_reason<B>;
static_assert(ways_to_read<const Batch&> == 5);
static_assert(ways_to_read<Batch> == 0);
static_assert(ways_to_read<decltype(*std::declval<MaybeBatch>())> == 0);

template <typename Maybe>
constexpr bool has_arrow = requires(Maybe&& batch) { std::forward<Maybe>(batch)->actor(); };
static_assert(has_arrow<MaybeBatch&> && !has_arrow<MaybeBatch>);

Database open_with(const std::string& path, const std::string& tables) {
  return Database::open(path, Schema::parse("include \"wakedb.fbs\";\n" + tables));
}

void put_json(const Database& db, std::string_view table, std::string_view json,
              std::string_view type = {}) {
  db.write({.type = type}, [&](WriteTxn& txn) {
    const RowBuffer row = row_from_json(txn.schema().table(table), json);
    txn.put(row.row());
  });
}

TEST_F(Mapper, AnEventHasItsKeysAndBothImages) {
  put({.project = "web", .id = 7, .owner = "ana"});
  Subscription feed = subscribe(db);
  db.write({.type = Assign, .actor = "cy", .reason = "ticket 12"},
           [](WriteTxn& txn) { txn.put(tasks, {.project = "web", .id = 7, .owner = "bo"}); });

  const Batch batch = feed.next(Wait::none()).value();
  ASSERT_EQ(describe(batch), Lines{"Task Assigned update web/7"});
  const Snapshot snapshot = db.snapshot();
  EXPECT_EQ(batch.position(), snapshot.position());
  EXPECT_EQ(batch.time(), snapshot.time());
  EXPECT_EQ(batch.actor(), "cy");
  EXPECT_EQ(batch.reason(), "ticket 12");
  EXPECT_FALSE(batch.is_snapshot());
  EXPECT_EQ(batch[0].before(tasks).value().owner(), "ana");
  EXPECT_EQ(batch[0].after(tasks).value().owner(), "bo");
  EXPECT_FALSE(batch[0].after(people));
  EXPECT_EQ(to_json(batch),
            R"({"Index":2,"Revision":2,"Events":[{"Topic":"Task","Type":"Assigned","Op":"update",)"
            R"("Key":"web/7","Namespace":"web","FilterKeys":["bo"],"Index":2,)"
            R"("Payload":{"Task":{"project":"web","id":7,"owner":"bo","count":0}}}]})");
}

TEST_F(Mapper, ADeleteCarriesItsLastRowAndTheCallersIndex) {
  add_person("a\"\n");
  Subscription feed = subscribe(db);
  db.write({.type = Edit, .index = UINT64_MAX}, [](WriteTxn& txn) { txn.erase(people, "a\"\n"); });
  const Batch batch = feed.next(Wait::none()).value();
  EXPECT_EQ(batch.index(), UINT64_MAX);
  EXPECT_EQ(batch[0].revision(), 2U);
  EXPECT_FALSE(batch[0].after());
  EXPECT_EQ(to_json(batch[0]),
            R"({"Topic":"Person","Type":"Edited","Op":"delete","Key":"a\"\n","Namespace":"",)"
            R"("FilterKeys":null,"Index":18446744073709551615,)"
            R"("Payload":{"Person":{"name":"a\"\n"}}})");
}

TEST_F(Mapper, AnImageIsCopiedOnlyToRedactIt) {
  edit([](WriteTxn& txn) {
    txn.put(tasks, {.project = "web", .id = 1});
    txn.put(tasks, {.project = "web", .id = 2, .attachment = "large"});
  });
  Subscription feed = subscribe(db, {.start = Start::after(0)});
  const Batch batch = feed.next(Wait::none()).value();
  const auto address_of_row = [&](std::size_t ordinal) {
    Subscription other = subscribe(db, {.start = Start::after(0)});
    const Batch again = other.next(Wait::none()).value();
    return reinterpret_cast<std::uintptr_t>(again[ordinal].row().bytes.data());
  };
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(batch[0].row().bytes.data()), address_of_row(0));
  EXPECT_NE(reinterpret_cast<std::uintptr_t>(batch[1].row().bytes.data()), address_of_row(1));
  EXPECT_FALSE(batch[1].after(tasks).value().has_attachment());
  EXPECT_EQ(batch[1].after(tasks).value().modified_revision(), 1U);
}

TEST_F(Mapper, AllThreeFiltersMustMatchAndAnEventComesOnce) {
  put({.project = "web", .id = 1, .owner = "ana"});
  put({.project = "ops", .id = 2, .owner = "bo"});
  db.write({.type = Assign}, [](WriteTxn& txn) { txn.put(people, {.name = "ana"}); });
  const std::string web = "Task Edited insert web/1";
  const std::string ops = "Task Edited insert ops/2";
  const std::string ana = "Person Assigned insert ana";

  EXPECT_EQ(replay(db), (Lines{web, ops, ana}));
  EXPECT_EQ(replay(db, {.topics = {"Task"}}), (Lines{web, ops}));
  EXPECT_EQ(replay(db, {.topics = {{"Task", "ops/2"}}}), Lines{ops});
  EXPECT_EQ(replay(db, {.topics = {{"Task", "ana"}}}), Lines{web});
  EXPECT_EQ(replay(db, {.topics = {{"*", "ana"}, {"Task", "web/1"}}}), (Lines{web, ana}));
  EXPECT_EQ(replay(db, {.topics = {{"Task", "an"}, {"Person", "bo"}}}), Lines{});
  EXPECT_EQ(replay(db, {.namespaces = {"ops"}}), (Lines{ops, ana}));
  EXPECT_EQ(replay(db, {.types = {"Assigned"}}), Lines{ana});
  EXPECT_EQ(replay(db, {.topics = {{"*", "ana"}}, .namespaces = {"ops"}, .types = {"Edited"}}),
            Lines{});
}

TEST_F(Mapper, ATopicFilterIsSplitAtItsFirstColon) {
  EXPECT_EQ(TopicFilter::parse("Task").key, "*");
  EXPECT_EQ(TopicFilter::parse("Task:").key, "");
  EXPECT_EQ(TopicFilter::parse("Task:a:b").topic, "Task");
  EXPECT_EQ(TopicFilter::parse("Task:a:b").key, "a:b");
}

TEST_F(Mapper, CompleteShowsSilentDeletesAndSilentMessageTypes) {
  edit([](WriteTxn& txn) { txn.put(leases, {.name = "a"}); });
  edit([](WriteTxn& txn) { txn.erase(leases, "a"); });
  db.write({.type = Tidy}, [](WriteTxn& txn) { txn.put(people, {.name = "ana"}); });
  add_draft();
  EXPECT_EQ(replay(db), Lines{"Lease Edited insert a"});
  EXPECT_EQ(replay(db, {.complete = true}),
            (Lines{"Lease Edited insert a", "Lease Edited delete a", "Person Tidy insert ana"}));
  EXPECT_EQ(replay(db, {.types = {"Tidy"}, .complete = true}), Lines{"Person Tidy insert ana"});
}

TEST_F(Mapper, CompleteSeesARowLeaveItsKeyOrNamespace) {
  for (const char* name : {"ana", "bo"}) {
    put({.project = "web", .id = 1, .owner = name});
    edit([&](WriteTxn& txn) { txn.put(leases, {.name = "a", .team = name}); });
  }
  EXPECT_EQ(replay(db, {.topics = {{"Task", "ana"}}}), Lines{"Task Edited insert web/1"});
  EXPECT_EQ(replay(db, {.topics = {{"Task", "ana"}}, .complete = true}),
            (Lines{"Task Edited insert web/1", "Task Edited update web/1"}));
  EXPECT_EQ(replay(db, {.namespaces = {"ana"}}), Lines{"Lease Edited insert a"});
  EXPECT_EQ(replay(db, {.namespaces = {"ana"}, .complete = true}),
            (Lines{"Lease Edited insert a", "Lease Edited update a"}));
}

TEST_F(Mapper, AnUnknownTopicOrTypeIsRefusedWithTheKnownOnes) {
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"topic \"Tsak\"", "Lease, Person, Task"},
                     [&] { subscribe(db, {.topics = {"Tsak"}}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"topic \"\""},
                     [&] { subscribe(db, {.topics = {""}}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"type \"Tidy\"", "Assigned, Edited"},
                     [&] { subscribe(db, {.types = {"Tidy"}}); }));
}

TEST_F(Mapper, ATablesNameGivenAsATopicIsExplained) {
  EXPECT_TRUE(throws(ErrorCode::invalid_argument,
                     {R"(unknown topic "people")", R"(table "people" has topic "Person")"},
                     [&] { subscribe(db, {.topics = {"people"}}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {R"(table "drafts" has no topic attribute)"},
                     [&] { subscribe(db, {.topics = {"drafts"}}); }));
}

TEST_F(Mapper, WithoutMessageTypesTheTypeIsFreeTextOrTheOp) {
  const Database plain =
      open_with(directory / "plain",
                R"(table T (stored: "rows", primary_key: "id", topic: "T") { id: int; n: int; })");
  put_json(plain, "rows", R"({"id":1})");
  put_json(plain, "rows", R"({"id":1,"n":1})");
  put_json(plain, "rows", R"({"id":1,"n":2})", "Bumped");
  plain.write({}, [](WriteTxn& txn) { txn.erase("rows", {1}); });
  EXPECT_EQ(replay(plain), (Lines{"T Inserted insert 1", "T Updated update 1", "T Bumped update 1",
                                  "T Deleted delete 1"}));
  EXPECT_EQ(replay(plain, {.types = {"Deleted", "Bumped", "Never"}}),
            (Lines{"T Bumped update 1", "T Deleted delete 1"}));
}

TEST_F(Mapper, KeysOfEveryKindBecomeText) {
  const Database kinds = open_with(directory / "kinds", R"(
      enum Color: byte { Red, Green }
      table Place { city: string; }
      table T (stored: "rows", primary_key: "raw,color,n", topic: "T", event_namespace: "color",
               filter_keys: "tags,place.city,flag,note") {
        raw: [ubyte]; color: Color; n: int; tags: [string]; place: Place; flag: bool;
        note: string (event_omit);
      })");
  put_json(kinds, "rows", R"({"raw":"AAE=","color":"Green","n":-4,"tags":["a","b"],"note":"n"})");
  for (const Start start : {Start::floor(), Start::snapshot()}) {
    Subscription feed = subscribe(kinds, {.topics = {{"T", "b"}}, .start = start});
    const Batch batch = feed.next(Wait::none()).value();
    ASSERT_EQ(batch.size(), 1U);
    EXPECT_EQ(batch[0].key(), "AAE=/Green/-4");
    EXPECT_EQ(batch[0].event_namespace(), "Green");
    EXPECT_EQ(Lines(batch[0].filter_keys().begin(), batch[0].filter_keys().end()),
              (Lines{"a", "b", "", "false", "n"}));
  }
}

TEST_F(Mapper, AViewThatWouldMisreadTheRowIsRefused) {
  const Database other = open_with(directory / "other",
                                   R"(table P (stored: "people", primary_key: "name", topic: "P") {
                                name: long; })");
  put_json(other, "people", R"({"name":5})");
  for (const Start start : {Start::floor(), Start::snapshot()}) {
    Subscription feed = subscribe(other, {.start = start});
    const Batch batch = feed.next(Wait::none()).value();
    EXPECT_TRUE(throws(ErrorCode::schema_mismatch, {"people"}, [&] { batch[0].after(people); }));
  }
}

TEST_F(Mapper, ABatchOutlivesItsSubscriptionAndDatabase) {
  put({.project = "web", .id = 1, .owner = "ana", .token = "hidden"});
  put({.project = "web", .id = 2, .owner = "ana"});
  std::vector<Batch> kept;
  for (const Start start : {Start::floor(), Start::snapshot()}) {
    Subscription feed = subscribe(db, {.start = start});
    while (const auto batch = feed.next(Wait::none())) kept.push_back(*batch);
  }
  for (int round = 0; round < 5; ++round) {
    for (const int id : {1, 2}) put({.project = "web", .id = id, .owner = "bo", .count = round});
    db.fold();
  }
  db.close();
  db = Database::open(directory / "next", schema());

  Lines seen;
  for (const Batch& batch : kept) {
    for (const Event& event : batch) {
      seen.push_back(std::string(event.key()).append(event.after(tasks).value().owner()));
      EXPECT_EQ(event.filter_keys()[0], "ana");
      EXPECT_EQ(event.topic(), "Task");
    }
  }
  EXPECT_EQ(seen, (Lines{"web/1ana", "web/2ana", "web/1ana", "web/2ana"}));
}

TEST_F(Mapper, ALoopKeepsATemporaryBatchAlive) {
  add_person("ana");
  Subscription feed = subscribe(db, {.start = Start::floor()});
  static_assert(std::is_same_v<decltype(*feed.next()), Batch>);
  Lines keys;
  for (const Event& event : *feed.next()) keys.emplace_back(event.key());
  EXPECT_EQ(keys, Lines{"ana"});
}

}  // namespace
}  // namespace wakedb::testing
