#include <gtest/gtest.h>
#include <wakedb/detail/evolution.h>
#include <wakedb/json.h>

#include <filesystem>

#include "columns.wakedb.h"
#include "monster.wakedb.h"
#include "support/errors.h"
#include "support/files.h"

namespace wakedb {
namespace {

using testing::invalid;
using testing::throws;

const TableDef& monsters() { return game::MonsterTable::table_definition(); }

RowBuffer monster(const std::string& members) {
  return row_from_json(monsters(), R"({"name":"orc",)" + members + "}");
}

std::string gear_of(const Row& row, Hide hide = Hide::nothing) {
  const std::string json = to_json(row, hide);
  const std::size_t start = json.find("\"gear_type\"");
  return json.substr(start, json.find(",\"title\"") - start);
}

TEST(Unions, TheAggregateAndTheViewHaveAVariant) {
  game::Monster written{.name = "orc"};
  written.gear.emplace<3>(game::Blade{.name = "axe", .damage = 5});
  const RowBuffer row(monsters(), game::MonsterTable::encode_record(written));
  verify_row(row.row());
  EXPECT_EQ(gear_of(row.row()), R"("gear_type":"Spare","gear":{"name":"axe","damage":5})");
  const auto view = game::MonsterView::of(row.row().bytes);
  EXPECT_EQ(view.gear_type(), game::GearType::Spare);
  EXPECT_EQ(std::get<3>(view.gear()).damage(), 5);
  EXPECT_TRUE(view.to_value() == written);

  const RowBuffer bare(monsters(), game::MonsterTable::encode_record({.name = "imp"}));
  EXPECT_EQ(gear_of(bare.row()), R"("gear_type":"NONE")");
  EXPECT_EQ(game::MonsterView::of(bare.row().bytes).gear().index(), 0U);
}

TEST(Unions, AMemberMayLeadBackToItsUnion) {
  using namespace columnar::layout;
  const Column item{.name = "item", .type = Whole{.bitWidth = 8}};
  const Layout written{.id = 1, .columns = {{{.name = "list", .type = Repeated{.item = item}}}}};
  const RowBuffer row(LayoutTable::table_definition(), LayoutTable::encode_record(written));
  verify_row(row.row());
  EXPECT_TRUE(LayoutView::of(row.row().bytes).to_value() == written);
  const RowBuffer untyped(LayoutTable::table_definition(),
                          LayoutTable::encode_record({.columns = {{Column{}}}}));
  EXPECT_TRUE(throws(invalid, {"columns[0].type", "required"}, [&] { verify_row(untyped.row()); }));
}

TEST(Unions, TheTypeMayComeBeforeOrAfterTheValue) {
  const RowBuffer before = monster(R"("gear_type":"Charm","gear":{"power":9})");
  const RowBuffer after = monster(R"("gear":{"power":9},"mana":150,"gear_type" : 2)");
  EXPECT_TRUE(equal(before.row(), after.row()));
  EXPECT_TRUE(throws(invalid, {"gear_type"}, [] { monster(R"("gear":{})"); }));
  EXPECT_TRUE(throws(invalid, {"gear_type"}, [] { monster(R"("gear_type":"NONE","gear":{})"); }));
  EXPECT_TRUE(throws(invalid, {"give its value"}, [] { monster(R"("gear_type":"Charm")"); }));
  EXPECT_TRUE(throws(invalid, {R"(the nearest is "Charm")"},
                     [] { monster(R"("gear":{},"gear_type":"Charms")"); }));
}

TEST(Unions, APatchKeepsTheTypeAndTheValueInStep) {
  const RowBuffer stored = monster(R"("gear_type":"Charm","gear":{"power":9})");
  const auto patched = [&](const char* patch) {
    const RowBuffer row = patch_from_json(stored.row(), patch);
    verify_row(row.row());
    return gear_of(row.row());
  };
  EXPECT_EQ(patched(R"({"gear":{"power":1}})"), R"("gear_type":"Charm","gear":{"power":1})");
  EXPECT_EQ(patched(R"({"gear_type":"Charm"})"), gear_of(stored.row()));
  EXPECT_EQ(patched(R"({"gear":null})"), R"("gear_type":"NONE")");
  EXPECT_EQ(patched(R"({"gear_type":"NONE"})"), R"("gear_type":"NONE")");
  EXPECT_TRUE(throws(invalid, {"give its value"}, [&] { patched(R"({"gear_type":"Blade"})"); }));
}

TEST(Unions, SecretsInAMemberStaySecret) {
  const RowBuffer row = monster(R"("gear_type":"Charm","gear":{"word":"hush"})");
  EXPECT_EQ(gear_of(row.row(), Hide::secrets), R"("gear_type":"Charm","gear":{"power":3})");
  ASSERT_TRUE(needs_redaction(row.row(), Hide::secrets));
  const RowBuffer redacted = redact(row.row(), Hide::secrets);
  verify_row(redacted.row());
  EXPECT_EQ(redacted.row().bytes.find("hush"), std::string_view::npos);
  EXPECT_TRUE(detail::erases_hidden_fields(redacted.row(), row.row()));
}

TEST(Unions, MembersOfOneTypeStillDiffer) {
  const RowBuffer blade = monster(R"("gear_type":"Blade","gear":{"name":"axe"})");
  const RowBuffer spare = monster(R"("gear_type":"Spare","gear":{"name":"axe"})");
  EXPECT_EQ(changed_fields(blade.row(), spare.row()).size(), 2U);
}

TEST(Unions, AnOlderProgramMayNotChangeAnElementWhoseMemberItDoesNotKnow) {
  const auto with_members = [](const std::string& members) {
    return Schema::parse("table A {} table B {} union U { " + members +
                         R"( } table Item { n: int; u: U; }
        table T (stored: "t", primary_key: "id") { id: int; items: [Item]; })");
  };
  const Schema older = with_members("A");
  const Schema newer = with_members("A, B");
  const RowBuffer stored =
      row_from_json(newer.table("t"), R"({"id":1,"items":[{"u_type":"B","u":{}}]})");
  const auto merged = [&](const std::string& items) {
    const RowBuffer written = row_from_json(older.table("t"), R"({"id":1,"items":)" + items + "}");
    return detail::keep_unknown_fields(written.row(), stored.row());
  };
  const RowBuffer longer = merged(R"([{"n":1},{}])");
  EXPECT_TRUE(to_json(longer.row()).ends_with(R"({"n":0,"u_type":"B","u":{}}]})"));
  EXPECT_TRUE(throws(ErrorCode::schema_mismatch, {"items"}, [&] { merged(R"([{"n":1}])"); }));
}

TEST(Unions, NoFlippedBitMakesAVerifiedRowUnsafe) {
  const RowBuffer sound = monster(R"("gear_type":"Charm","gear":{"word":"hush"},"pose":{})");
  int refused = 0;
  for (std::size_t bit = 0; bit < 8 * sound.row().bytes.size(); ++bit) {
    std::string bytes(sound.row().bytes);
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (1 << (bit % 8)));
    const RowBuffer row(monsters(), bytes);
    try {
      verify_row(row.row());
    } catch (const Error&) {
      ++refused;
      continue;
    }
    const RowBuffer copy = redact(row.row(), Hide::nothing);
    EXPECT_EQ(to_json(copy.row(), Hide::nothing), to_json(row.row(), Hide::nothing));
    EXPECT_EQ(game::MonsterView::of(row.row().bytes).to_value().gear.index() != 0,
              game::MonsterView::of(row.row().bytes).has_gear());
  }
  EXPECT_GT(refused, 100);
}

TEST(Arrays, TheyHaveExactlyTheirLength) {
  const game::Pose pose{.corners = {{{1, 2, 3}, {4, 5, 6}}},
                        .tint = {game::Hue::Teal, game::Hue::Amber, game::Hue::Teal},
                        .seed = {9, 8, 7, 6}};
  const RowBuffer typed(monsters(),
                        game::MonsterTable::encode_record({.name = "orc", .pose = pose}));
  const RowBuffer read = row_from_json(monsters(), to_json(typed.row()));
  EXPECT_NE(to_json(read.row()).find(R"("tint":["Teal","Amber","Teal"],"seed":[9,8,7,6])"),
            std::string::npos);
  EXPECT_TRUE(game::MonsterView::of(read.row().bytes).pose() == pose);
  std::vector<Value> tints;
  read_elements(read.row(), monsters().index("by_tint").fields[0], tints);
  EXPECT_EQ(tints.size(), 3U);
  for (const std::string seed : {"[1,2,3]", "[1,2,3,4,5]"}) {
    EXPECT_TRUE(throws(invalid, {"pose.seed", "expected 4 elements"},
                       [&] { monster(R"("pose":{"seed":)" + seed + "}"); }));
  }
}

TEST(StringDefaults, AnAbsentStringReadsAsItsDefault) {
  const RowBuffer bare = monster(R"("mana":1)");
  const RowBuffer explicit_default = monster(R"("mana":1,"title":"stray")");
  const RowBuffer empty = monster(R"("mana":1,"title":"")");
  EXPECT_NE(to_json(bare.row()).find(R"("title":"stray","code":"0")"), std::string::npos);
  EXPECT_TRUE(equal(bare.row(), explicit_default.row()));
  EXPECT_FALSE(equal(bare.row(), empty.row()));
  EXPECT_EQ(game::MonsterView::of(bare.row().bytes).title(), "stray");
  EXPECT_EQ(game::MonsterView::of(empty.row().bytes).to_value().title, "");
  EXPECT_EQ(game::Monster{}.code, "0");
}

TEST(TimeFields, InputMayGiveATimeAndJsonStaysANumber) {
  const auto born = [](const std::string& value, bool for_people) {
    const RowBuffer row = monster(R"("born":)" + value);
    const std::string json =
        for_people ? detail::to_json_with(row.row(), Hide::nothing, detail::Times::as_text)
                   : to_json(row.row());
    return json.substr(json.find("\"born\":") + 7);
  };
  EXPECT_EQ(born(R"("1970-01-01T01:00:01.25+01:00")", false), "1250}");
  EXPECT_EQ(born("1250", true), R"("1970-01-01T00:00:01.250Z"})");
  EXPECT_EQ(born("-1", true), R"("1969-12-31T23:59:59.999Z"})");
  EXPECT_EQ(born(R"("1969-12-31T23:59:59.999Z")", false), "-1}");
  EXPECT_EQ(born("9223372036854775807", true), "9223372036854775807}");
  for (const char* bad : {R"("1970-01-01T00:00:00.0001Z")", R"("1970-01-01T00")"}) {
    EXPECT_TRUE(throws(invalid, {"a time such as", "whole ms"}, [&] { born(bad, false); }));
  }
}

TEST(ForeignSchemas, TheStoredFormKeepsEveryConstruct) {
  for (const Schema& schema : {game::schema(), columnar::layout::schema()}) {
    EXPECT_TRUE(Schema::parse(schema.text()) == schema);
    EXPECT_TRUE(detail::deserialize_schema(detail::serialize_schema(schema)) == schema);
  }
}

TEST(ForeignSchemas, OwnAttributesOfTheSameNamesAreLeftAlone) {
  const Schema schema = Schema::parse(R"(attribute "time"; attribute "copied_from";
      table T (stored: "t", primary_key: "id", time: "fast") { id: int (copied_from: "crm"); })");
  EXPECT_EQ(schema.table("t").object->fields[0].copied_from, nullptr);
}

TEST(ForeignSchemas, NewerSyntaxIsAcceptedOrNamed) {
  try {
    const Schema schema = Schema::parse(R"(enum E : byte { A, B (deprecated) }
        table T (stored: "t", primary_key: "id") { id: E; })");
    EXPECT_EQ(schema.table("t").object->fields[0].enumeration->members.size(), 2U);
  } catch (const Error& error) {
    EXPECT_PRED_FORMAT2(::testing::IsSubstring,
                        "an attribute on an enum's value needs a later FlatBuffers", error.what());
  }
}

TEST(ForeignSchemas, IncludesAreFoundWhereFlatcFindsThem) {
  const testing::TempDirectory directory;
  for (const char* folder : {"app/parts", "vendor/geo"}) {
    std::filesystem::create_directories(directory / folder);
  }
  testing::write_file(directory / "app/main.fbs", R"(include "parts/a.fbs";
      table T (stored: "t", primary_key: "id") { id: int; a: A; })");
  testing::write_file(directory / "app/parts/a.fbs",
                      R"(include "b.fbs"; include "parts/c.fbs"; include "geo/d.fbs";
                         table A { b: B; c: C; d: D; })");
  testing::write_file(directory / "app/parts/b.fbs", "table B {}");
  testing::write_file(directory / "app/parts/c.fbs", "table C {}");
  testing::write_file(directory / "vendor/geo/d.fbs", "table D {}");
  EXPECT_TRUE(throws(ErrorCode::invalid_schema, {"a.fbs:1", "geo/d.fbs", "-I"},
                     [&] { Schema::load(directory / "app/main.fbs"); }));
  const Schema schema = Schema::load(directory / "app/main.fbs", {directory / "vendor"});
  EXPECT_EQ(schema.table("t").object->fields[1].object->fields.size(), 3U);
}

}  // namespace
}  // namespace wakedb
