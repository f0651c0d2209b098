#include <gtest/gtest.h>
#include <wakedb/detail/evolution.h>
#include <wakedb/schema.h>

namespace wakedb {
namespace {

constexpr std::string_view base = R"(
enum State : byte { Open, Done, Lost }
struct Point { x: int; y: int; }
table Part { size: int; parts: [Part]; }
table Task (stored: "tasks", primary_key: "id", index: "by_owner=owner", topic: "Task",
    event_key: "owner", event_namespace: "team", filter_keys: "owner,part.size,rank") {
  id: long; owner: string; team: string (required); rank: int = 1; state: State;
  at: Point; part: Part; token: string (secret); last: bool;
}
table Note (stored: "notes", primary_key: "id") { id: uint; }
table Assign (message, event: "Assigned") {}
)";

struct Edit {
  std::string_view from;
  std::string_view to;
  std::string_view sentence = {};
};

Schema edited(std::initializer_list<Edit> edits) {
  std::string text(base);
  for (const Edit& edit : edits) text.replace(text.find(edit.from), edit.from.size(), edit.to);
  return Schema::parse(text);
}

std::string joined(const std::vector<std::string>& sentences) {
  std::string text;
  for (const std::string& sentence : sentences) text += sentence + "\n";
  return text;
}

TEST(Compatibility, WhatWouldMisreadStoredRowsIsRefusedByName) {
  const Schema old = Schema::parse(base);
  for (const Edit& edit : std::initializer_list<Edit>{
           {"rank: int", "rank: long", "tasks, field rank changed its type from int to long"},
           {"rank: int", "rank: short", "add a new field that you fill"},
           {"id: uint", "id: ulong", "a primary key cannot change"},
           {"last: bool;", R"(was: bool (deprecated); last: int (copied_from: "was");)",
            R"(add (renamed_from: "last") to was)"},
           {"(secret)", "(deprecated)", "write (deprecated, secret)"},
           {R"("notes")", R"("memos", renamed_from: "nots")", "no table has had that stored name"},
           {"last: bool", "last: [bool]", "field last changed its type from bool to [bool]"},
           {"state: State", "state: byte", "field state changed its type from State to byte"},
           {"rank: int = 1", "rank: int = 2", "field rank changed its default"},
           {"rank: int = 1", "rank: int = null", "field rank became optional"},
           {"at: Point; part: Part;", "part: Part; at: Point;", "field at moved from id 5 to id 6"},
           {"last: bool", "extra: int; last: bool", "field last moved"},
           {"last: bool", "final: bool", "field last was renamed to, or replaced by, final"},
           {"last: bool;", "", "field last was removed"},
           {"size: int", "size: uint", "field part.size changed its type"},
           {"y: int;", "y: int; z: int;", "field at changed the layout of struct Point"},
           {"x: int; y: int;", "y: int; x: int;", "field at.x moved"},
           {"struct Point", "struct Point (force_align: 8)", "layout of struct Point"},
           {"struct Point", "table Point", "field at changed its type between"},
           {"key: \"id\"", "key: \"id,team\"", "table tasks changed its primary key"},
           {"(secret)", "(secret, json)", "field token became json"},
           {"State : byte", "State : int", "underlying type of enum State"},
           {"Lost", "Lost = 7", "enum value State.Lost changed its number"},
           {", Lost", "", "enum value State.Lost was removed"},
           {"\"notes\"", "\"memos\"", "table notes is dropped, since the schema leaves it out"},
           {"last: bool;", R"(last: bool; end: bool (renamed_from: "last");)", "still there"},
           {"last: bool;", "last: bool; more: string (required);", "more is new and required"},
           {"owner: string", "owner: string (required)", "field owner became required"}}) {
    const Schema next = edited({edit});
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, std::string(edit.sentence),
                        joined(old.obstacles_to(next)));
    EXPECT_FALSE(old == next) << edit.to;
    for (const std::string& obstacle : old.obstacles_to(next)) {
      EXPECT_NE(obstacle.find("; "), std::string::npos) << "it gives no advice: " << obstacle;
    }
  }
}

TEST(Compatibility, EachAllowedChangeIsDescribed) {
  const Schema old = Schema::parse(base);
  for (const Edit& edit : std::initializer_list<Edit>{
           {"last: bool;", "last: bool; more: [int];", "table tasks, field more is added"},
           {"[Part];", "[Part]; more: int;", "table tasks, field part.more is added"},
           {"last: bool", "last: bool (deprecated)", "table tasks, field last is now deprecated"},
           {"last: bool", R"(end: bool (renamed_from: "last"))",
            "table tasks, field last is renamed to end"},
           {"x: int", R"(left: int (renamed_from: "w, x"))",
            "table tasks, field at.x is renamed to left"},
           {R"("notes")", R"("memos", renamed_from: "notes")", "table notes is renamed to memos"},
           {"Lost", "Gone", "table tasks, field state, enum value State.Lost is renamed to Gone"},
           {R"(table Assign (message, event: "Assigned") {})", "",
            "message type Assign is retired"},
           {"rank: int = 1", R"(rank: int = 1 (time: "s"))",
            R"(table tasks, field rank changes its time unit from "" to "s")"},
           {"(secret)", "", "table tasks, field token is no longer secret"},
           {"(required)", "", "table tasks, field team is no longer required"},
           {"Lost", "Lost, Won", "table tasks, field state, enum value State.Won is added"},
           {"=owner", "=owner; b=rank", "table tasks, index b is added"},
           {"index: \"by_owner=owner\",", "", "table tasks, index by_owner is dropped"},
           {"index:", "unique:", "table tasks, index by_owner is now unique"},
           {"=owner", "=team",
            R"(table tasks, index by_owner changes its fields from "owner" to "team")"},
           {"\"Task\"", "\"Job\"", R"(table tasks changes its topic from "Task" to "Job")"},
           {"table Note", "table Memo",
            R"(table notes changes its type's name from "Note" to "Memo")"},
           {", event: \"Assigned\"", "",
            R"(message type Assign changes its event from "Assigned" to "")"},
           {"table Assign", "table Drop (message) {} table Assign", "message type Drop is added"},
           {"table Note", R"(table A (stored: "a", primary_key: "id") { id: int; } table Note)",
            "table a is added"}}) {
    const Schema next = edited({edit});
    EXPECT_EQ(joined(old.obstacles_to(next)), "");
    EXPECT_EQ(joined(old.changes_to(next)), std::string(edit.sentence) + "\n");
    EXPECT_FALSE(old == next) << edit.to;
  }
}

TEST(Compatibility, AHistoryMayBeAddedChangedAndRemoved) {
  const Schema whole = Schema::parse(base);
  const Schema hour = edited({{R"("notes")", R"("notes", history: "1h")"}});
  const Schema week = edited({{R"("notes")", R"("notes", history: "1w")"}});
  const auto described = [](const Schema& old, const Schema& next) {
    EXPECT_EQ(joined(old.obstacles_to(next)), "");
    EXPECT_FALSE(old == next);
    return joined(old.changes_to(next));
  };
  EXPECT_EQ(described(whole, hour), "table notes keeps its history for 1h instead of for good\n");
  EXPECT_EQ(described(hour, week), "table notes keeps its history for 7d instead of for 1h\n");
  EXPECT_EQ(described(week, whole), "table notes keeps its history for good instead of for 7d\n");
  EXPECT_TRUE(hour == edited({{R"("notes")", R"("notes", history: "60m")"}}));
}

TEST(Compatibility, CommentsAndTheOrderOfDeclarationsDoNotCount) {
  const std::string note = R"(table Note (stored: "notes", primary_key: "id") { id: uint; })";
  const Schema old = Schema::parse(base);
  const Schema next =
      edited({{note, "// moved"}, {"\nenum", note + "enum"}, {"int = 1", "int32 = 0x1"}});
  EXPECT_TRUE(old == next);
  EXPECT_EQ(old.table("notes").ordinal, next.table("notes").ordinal);
  EXPECT_EQ(joined(old.obstacles_to(next)) + joined(old.changes_to(next)), "");
}

TEST(Compatibility, LaterSecretsAreHiddenInAnOlderSchema) {
  const Schema old = Schema::parse(base);
  const Schema later = edited(
      {{R"(event_key: "owner", event_namespace: "team", filter_keys: "owner,part.size,rank")",
        "silent_deletes"},
       {"owner: string", "owner: string (secret)"},
       {"(required)", "(secret)"},
       {"token: string (secret)", "token: string"},
       {"Part { size: int; parts: [Part]", "Piece { size: int (secret); parts: [Piece]"},
       {"part: Part", "part: Piece"}});
  ASSERT_EQ(joined(old.obstacles_to(later)), "");
  const Schema marked = detail::with_secrets_of(old, later);
  const TableDef& table = marked.table("tasks");
  const std::vector<FieldDef>& fields = table.object->fields;
  EXPECT_TRUE(fields[1].secret && fields[2].secret && !fields[2].required && fields[7].secret);
  EXPECT_TRUE(fields[6].object->holds_secret);
  EXPECT_EQ(table.event_key.at(0).name, "id");
  EXPECT_FALSE(table.event_namespace);
  ASSERT_EQ(table.filter_keys.size(), 1U);
  EXPECT_EQ(table.filter_keys[0].name, "rank");
  EXPECT_FALSE(old.table("tasks").object->fields[1].secret);
  EXPECT_EQ(detail::data_of(detail::with_secrets_of(old, Schema::parse(base))),
            detail::data_of(old));
}

}  // namespace
}  // namespace wakedb
