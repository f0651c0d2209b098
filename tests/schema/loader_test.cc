#include <gtest/gtest.h>
#include <wakedb/detail/evolution.h>
#include <wakedb/schema.h>

#include <bit>
#include <filesystem>

#include "support/errors.h"
#include "support/files.h"

namespace wakedb {
namespace {

using testing::throws;
using testing::write_file;

constexpr std::string_view tasks = R"(include "wakedb.fbs";
namespace app;
enum State : ubyte { Open, Done }
struct Point { x: byte; y: double; }
table Address { city: string; door_code: string (secret); previous: Address; }
table Task (stored: "tasks", primary_key: "project, id", unique: "by_slug=project,slug",
    index: "by_tag=state,tags; by_city=address.city;", topic: "Task", event_key: "slug",
    event_namespace: "project", filter_keys: "tags,address.city", silent_deletes) {
  project: string; id: long; slug: string (required); tags: [string]; state: State = Done;
  address: Address; body: string (json, event_omit); raw: [ubyte]; states: [State];
  rank: int = null; old: int (deprecated); at: Point;
}
table Note (stored: "notes", primary_key: "id") { id: int; }
table Assign (message, event: "Assigned") {}
table Quiet (message) {}
)";

TEST(Loader, EveryTableAttributeIsRead) {
  const Schema schema = Schema::parse(tasks);
  const TableDef& table = schema.table("tasks");
  EXPECT_EQ(&schema.tables()[table.ordinal], &table);
  EXPECT_EQ(detail::data_of(Schema::of(table)), detail::data_of(schema));
  ASSERT_EQ(table.primary_key.size(), 2U);
  EXPECT_EQ(table.primary_key[1].leaf().kind, Kind::int64);
  EXPECT_TRUE(table.index("by_slug").unique && !table.index("by_tag").unique);
  EXPECT_EQ(table.index("by_tag").vector_field, 1U);
  EXPECT_EQ(table.index("by_tag").table, &table);
  EXPECT_EQ(table.index("by_city").fields[0].steps.size(), 2U);
  EXPECT_EQ(table.topic, "Task");
  EXPECT_EQ(table.event_key.at(0).name, "slug");
  EXPECT_EQ(table.event_namespace->name, "project");
  EXPECT_EQ(table.filter_keys.at(1).name, "address.city");
  EXPECT_TRUE(table.silent_deletes);
  EXPECT_EQ(schema.table("notes").event_key.at(0).name, "id");
  EXPECT_EQ(schema.message("Assign").event, "Assigned");
  EXPECT_EQ(schema.message("Quiet").event, "");
}

TEST(Loader, EveryFieldAttributeIsRead) {
  const Schema schema = Schema::parse(tasks);
  const ObjectDef& task = *schema.table("tasks").object;
  const std::vector<FieldDef>& fields = task.fields;
  EXPECT_EQ(task.name, "app.Task");
  EXPECT_TRUE(task.holds_secret && task.holds_event_omit);
  EXPECT_FALSE(fields[5].object->holds_event_omit || schema.table("notes").object->holds_secret);
  EXPECT_TRUE(fields[2].required && fields[6].json && fields[6].event_omit);
  EXPECT_EQ(fields[4].enumeration->members[1].name, "Done");
  EXPECT_TRUE(fields[7].kind == Kind::bytes && !fields[7].vector);
  EXPECT_TRUE(fields[8].kind == Kind::uint8 && fields[8].vector);
  EXPECT_TRUE(fields[9].optional && fields[10].deprecated && !fields[0].optional);
  EXPECT_EQ(fields[11].object->struct_bytes, 16U);
  EXPECT_EQ(fields[11].object->fields[1].offset, 8U);
}

std::uint64_t default_of(const std::string& declaration) {
  const Schema schema = Schema::parse(
      R"(enum E : short { A = -2, B } table T (stored: "t", primary_key: "id") { id: int; f: )" +
      declaration + "; }");
  return schema.table("t").object->fields[1].default_bits;
}

TEST(Loader, DefaultsAreExact) {
  EXPECT_EQ(default_of("bool = true"), 1U);
  EXPECT_EQ(default_of("byte = -1"), 0xffU);
  EXPECT_EQ(default_of("int = 0x10"), 16U);
  EXPECT_EQ(default_of("E = A"), 0xfffeU);
  EXPECT_EQ(default_of("ulong = 18446744073709551615"), UINT64_MAX);
  EXPECT_EQ(default_of("float = 0.1"), std::bit_cast<std::uint32_t>(0.1F));
  EXPECT_EQ(default_of("double = 1e-20"), std::bit_cast<std::uint64_t>(1e-20));
  EXPECT_EQ(default_of("double = -0.0"), std::bit_cast<std::uint64_t>(-0.0));
  EXPECT_EQ(default_of("float = -inf"), 0xff800000U);
  EXPECT_EQ(default_of("double = nan"), 0x7ff8000000000000U);
}

TEST(Loader, ExplicitIdsOrderTheFields) {
  const Schema schema = Schema::parse(
      R"(table T (stored: "t", primary_key: "a") { a: int (id: 1); b: string (id: 0); })");
  EXPECT_EQ(schema.table("t").object->fields[0].name, "b");
  EXPECT_EQ(schema.table("t").primary_key[0].leaf().id, 1U);
}

TEST(Loader, UnknownNamesGetTheNearest) {
  const Schema schema = Schema::parse(tasks);
  constexpr ErrorCode code = ErrorCode::invalid_argument;
  EXPECT_EQ(schema.find_table("task"), nullptr);
  EXPECT_TRUE(throws(code, {"\"task\"", "\"tasks\""}, [&] { schema.table("task"); }));
  EXPECT_TRUE(throws(code, {"\"Quiet\""}, [&] { schema.message("quite"); }));
  EXPECT_TRUE(throws(code, {"\"by_tag\""}, [&] { schema.table("tasks").index("by_tags"); }));
  EXPECT_TRUE(throws(code, {"\\x1b[2J"}, [&] { schema.table("\x1b[2J"); }));
}

TEST(Loader, ANameOfAnotherSortIsToldApart) {
  const Schema schema = Schema::parse(R"(namespace app;
      table Task (stored: "tasks", primary_key: "id", topic: "Work") { id: int; }
      table Set (message, event: "Changed") {} table Clear (message, event: "Changed") {}
      table Quiet (message) {})");
  constexpr ErrorCode code = ErrorCode::invalid_argument;
  EXPECT_TRUE(throws(code, {R"(event of message type "Clear")", R"(event of message type "Set")"},
                     [&] { schema.message("Changed"); }));
  EXPECT_TRUE(throws(code, {R"(the type of table "tasks")"}, [&] { schema.table("Task"); }));
  EXPECT_TRUE(throws(code, {R"(the type of table "tasks")"}, [&] { schema.table("app.Task"); }));
  EXPECT_TRUE(throws(code, {R"(the topic of table "tasks")"}, [&] { schema.table("Work"); }));
  EXPECT_TRUE(throws(code, {"the nearest is"}, [&] { schema.message(""); }));
}

::testing::AssertionResult refused(const std::string& text, std::string_view place,
                                   std::string_view reason) {
  return throws(ErrorCode::invalid_schema, {"bad.fbs", place, reason},
                [&] { Schema::parse(text, "bad.fbs"); })
         << "\nfor " << text;
}

struct Mistake {
  std::string attributes;
  std::string fields;
  std::string_view place;
  std::string_view reason;
};

std::string table_with(const Mistake& mistake) {
  return "table Inner { a: int; s: int (secret); v: [int]; } struct P { x: int; }\n"
         "table T (stored: \"t\", " +
         mistake.attributes + ") {\n id: int;\n" + mistake.fields + "\n}";
}

TEST(Loader, BadPrimaryKeysAreRefused) {
  const std::string key = R"(primary_key: "f")";
  for (const Mistake& mistake : std::vector<Mistake>{
           {key, "f: float;", "table T, field f", "float"},
           {key, "f: [string];", "table T, field f", "vector"},
           {key, "f: int = null;", "table T, field f", "optional"},
           {key, "f: int (deprecated);", "table T, field f", "deprecated"},
           {key, "f: int (secret);", "table T, field f", "secret"},
           {key, "f: int (event_omit);", "table T, field f", "event_omit"},
           {key, "f: string (json);", "table T, field f", "json"},
           {key, "f: P;", "table T, field f", "whole table or struct"},
           {R"(primary_key: "f.a")", "f: Inner;", "table T, field f.a", "nested"},
           {R"(primary_key: "id,id")", "", "table T, field id", "twice"},
           {R"(primary_key: "id,")", "", "table T", "empty field name"},
           {R"(primary_key: "Id")", "other: int;", "table T", "the nearest is \"id\""},
           {R"(primary_key: "id;f")", "f: int;", "table T", R"(fields are separated by ",")"},
           {R"(primary_key: " ")", "", "table T", "needs a value"},
           {"primary_key", "", "table T", "needs a value"},
           {"primary_key: 1", "", "table T", "needs a value"},
           {R"(topic: "T")", "", "table T", "\"primary_key\""}}) {
    EXPECT_TRUE(refused(table_with(mistake), mistake.place, mistake.reason));
  }
}

TEST(Loader, BadIndexesEventsAndFieldsAreRefused) {
  for (Mistake mistake : std::vector<Mistake>{
           {R"(, index: "id")", "", "table T", "name=field"},
           {R"(, index: "a=e")", R"(f: int (renamed_from: "e");)", "table T", R"(write "f")"},
           {R"(, index: "a=id, b=f")", "f: int;", "table T", R"(indexes are separated by ";")"},
           {R"(, unique: "a=id;f")", "f: int;", "table T", R"(their fields by ",")"},
           {R"(, index: "by-id=id")", "", "\"by-id\"", "identifier"},
           {R"(, index: "i=id", unique: "i=id")", "", "index \"i\"", "twice"},
           {R"(, index: "i=id", index: "j=id")", "", "table T", "\"index\" is repeated"},
           {R"(, index: "i=f.aa")", "f: Inner;", "\"f.aa\"", "the nearest is \"a\""},
           {R"(, index: "i=id.a")", "", "field id", "no fields"},
           {R"(, index: "i=f,g")", "f: [int]; g: [int];", "field g", "only one vector"},
           {R"(, index: "i=f.v")", "f: [Inner];", "field f.v", "vector within a vector"},
           {R"(, indx: "i=id")", "", "table T", "the nearest is \"index\""},
           {R"(, event_key: "id")", "", "event_key", "\"topic\""},
           {", silent_deletes", "", "silent_deletes", "\"topic\""},
           {R"(, topic: "a:b")", "", "table T", "colon"},
           {R"(, topic: "a\n")", "", "table T", "control character"},
           {R"(, topic: "T", silent_deletes: false)", "", "table T", "takes no value"},
           {R"(, topic: "T", event_key: "id,f")", "f: int;", "field f", "only one field"},
           {R"(, topic: "T", event_key: "f")", "f: [int];", "field f", "vector"},
           {R"(, topic: "T", event_key: "f.s")", "f: Inner;", "field f.s", "secret"},
           {R"(, topic: "T", event_namespace: "f.a")", "f: Inner (secret);", "f.a", "secret"},
           {R"(, topic: "T", filter_keys: "f")", "f: [int] (secret);", "field f", "secret"},
           {", message", "", "table T", "not both"},
           {R"(, event: "E")", "", "table T", "\"message\""},
           {", secret", "", "table T", "belongs on a table's field"},
           {"", R"(f: int (index: "i=f");)", "table T, field f", "belongs on a table"},
           {"", "f: int (secret, secret);", "table T, field f", "repeated"},
           {"", "f: int (secret: false);", "table T, field f", "takes no value"},
           {"", "f: int (secret: 0);", "table T, field f", "takes no value"},
           {"", "f: int (secrte);", "table T, field f", "the nearest is \"secret\""},
           {"", "f: string (secret, required);", "table T, field f", "secret"},
           {"", "f: string (event_omit, required);", "table T, field f", "event_omit"},
           {"", "f: [string] (json);", "table T, field f", "only a string"},
           {"", R"(f: string = "0" (json);)", "table T, field f", "default"},
           {"", "f: byte = 300; g: int;", "table T, field f", "does not fit"},
           {"", "f: [ubyte] (flexbuffer);", "table T, field f", "flexbuffer"},
           {"", R"(f: [ubyte] (nested_flatbuffer: "Inner");)", "field f", "nested_flatbuffer"},
           {"", "f: [int] (force_align: 16);", "table T, field f", "8 at most"},
           {", deprecated", "", "table T", "leave it out of the schema"},
           {", bit_flags", "", "table T", "belongs on an enum"},
           {"", R"(f: int (time: "h");)", "table T, field f", R"("s", "ms", "us" or "ns")"},
           {"", R"(f: int (time: "ms");)", "table T, field f", "make it a long"},
           {"", R"(f: float (time: "s");)", "table T, field f", "only an integer"},
           {"", R"(f: int (renamed_from: "f");)", "table T, field f", "earlier names"},
           {"", "f: Missing;", "bad.fbs:4: table T, field f", "unknown type \"Missing\""},
           {"", "f int;", "bad.fbs:4: table T, field f", "expecting"}}) {
    mistake.attributes.insert(0, R"(primary_key: "id")");
    EXPECT_TRUE(refused(table_with(mistake), mistake.place, mistake.reason));
  }
}

TEST(Loader, BadDeclarationsAreRefused) {
  const std::string good = R"(table T (stored: "t", primary_key: "id") { id: int; } )";
  const std::string uses_s = R"(table T (stored: "t", primary_key: "id") { id: int; s: S; } )";
  EXPECT_TRUE(refused("struct P { x: int; } union S { P }" + uses_s, "union S", "wrap it"));
  EXPECT_TRUE(refused("table P {} union S { P, Q: P = 1 }" + uses_s, "union S", "are both 1"));
  EXPECT_TRUE(refused(uses_s + "table P {} union U { P } table S { u: [U]; }", "table S, field u",
                      "vector of tables"));
  EXPECT_TRUE(refused(good + "struct S { a: int (secret); }", "struct S, field a", "secret"));
  EXPECT_TRUE(refused(uses_s + "struct S { a: int; s: S; }", "struct S, field s", "itself"));
  EXPECT_TRUE(refused(uses_s + "struct S (force_align: 16) { a: int; }", "struct S", "8 at most"));
  EXPECT_TRUE(refused(good + "struct S (message) { a: int; }", "struct S", "belongs on a table"));
  EXPECT_TRUE(refused(good + "enum E : int (secret) { A }", "enum E", "secret"));
  EXPECT_TRUE(refused(good + R"(table U (topic: "U") {})", "table U", "\"stored\""));
  EXPECT_TRUE(refused(good + "namespace other; " + good, "table T", "\"t\" is taken"));
  EXPECT_TRUE(refused(good + "table M (message) {} namespace n; table M (message) {}", "table M",
                      "another namespace"));
  EXPECT_TRUE(refused(good + "root_type T; { id: 1 }", "bad.fbs:1", "data"));
  EXPECT_TRUE(refused(R"(table T (stored: "a b", primary_key: "id") { id: int; })", "table T",
                      "identifier"));
  EXPECT_TRUE(refused("include \"other.fbs\";" + good, "other.fbs", "only \"wakedb.fbs\""));
  EXPECT_TRUE(refused("table T {}", "", "no table is stored"));
  EXPECT_TRUE(refused("", "", "no table is stored"));
}

std::string with_history(const std::string& value) {
  return table_with({R"(primary_key: "id", history: )" + value, "", "", ""});
}

std::int64_t history_seconds(const std::string& text) {
  const Schema schema = Schema::parse(text);
  return schema.table("t").history.value_or(std::chrono::seconds(-1)).count();
}

TEST(Loader, AHistoryIsAnAgeInWholeSeconds) {
  EXPECT_EQ(history_seconds(table_with({R"(primary_key: "id")", "", "", ""})), -1);
  EXPECT_EQ(history_seconds(with_history(R"("1h")")), 3600);
  EXPECT_EQ(history_seconds(with_history(R"(" 1.5 m ")")), 90);
  EXPECT_EQ(history_seconds(with_history(R"("250ms")")), 1);
  EXPECT_EQ(history_seconds(with_history(R"("0s")")), 0);
  EXPECT_EQ(history_seconds(with_history(R"("36500d")")), std::int64_t{36500} * 86400);
}

TEST(Loader, BadHistoriesAreRefused) {
  for (const std::string age :
       {"30", "soon", "none", "-1h", "1M", "1h30m", "nan", "3153600001s", "99999999999999w"}) {
    EXPECT_TRUE(refused(with_history('"' + age + '"'), "bad.fbs:2: table T", "with its unit"));
  }
  EXPECT_TRUE(refused(with_history("3600"), "table T", "text in quotes"));
  EXPECT_TRUE(refused(with_history(R"("")"), "table T", "needs a value"));
  const std::string good = with_history(R"("1h")");
  EXPECT_TRUE(refused(good + R"(table U (history: "1h") {})", "table U", R"("stored" beside it)"));
  EXPECT_TRUE(refused(good + R"(table U { a: int (history: "1h"); })", "field a", "on a table"));
}

TEST(Loader, ASchemasOwnHistoryAttributeNeverShortensAHistory) {
  const std::string other_uses = R"(enum E : int (history) { A }
      table U (history: "1h") { a: int (history: 3); })";
  for (const std::string own : {R"(attribute "history";)", "attribute history;"}) {
    const std::string start = own + other_uses;
    EXPECT_EQ(history_seconds(start + with_history(R"("added in May")")), -1);
    EXPECT_TRUE(refused(start + with_history(R"("30d")"), "table T", "rename yours"));
  }
}

TEST(Loader, AMistakeHasTheLineOfItsDeclarationOrField) {
  const std::string good = R"(table T (stored: "t", primary_key: "id") { id: int; })";
  EXPECT_TRUE(refused(table_with({R"(primary_key: "f")", "f: float;", "", ""}),
                      "bad.fbs:2: table T, field f", "float"));
  EXPECT_TRUE(refused(table_with({R"(primary_key: "id")", "f: int (json);", "", ""}),
                      "bad.fbs:4: table T, field f", "only a string"));
  EXPECT_TRUE(refused(good + "\n\nenum E : int (secret) { A }", "bad.fbs:3: enum E", "secret"));
  EXPECT_TRUE(refused(good + "\nnamespace other;\n" + good, "bad.fbs: table T", "is taken"));
}

TEST(Loader, AChainOfTypesTooLongForTheStackIsRefused) {
  const auto chain_of = [](int types) {
    std::string text = R"(table T1 (stored: "t", primary_key: "id") { id: int; )";
    for (int type = 2; type <= types; ++type) {
      const std::string name = "T" + std::to_string(type);
      text.append("next: ").append(name).append("; } table ").append(name).append(" { ");
    }
    return text + "}";
  };
  const Schema longest = Schema::parse(chain_of(1000));
  EXPECT_TRUE(
      longest.obstacles_to(detail::deserialize_schema(detail::serialize_schema(longest))).empty());
  EXPECT_TRUE(throws(ErrorCode::invalid_schema, {"table T1", "more than 1000 deep"},
                     [&] { Schema::parse(chain_of(1001)); }));
}

TEST(Loader, TextCutWithinADeclarationIsRefused) {
  for (std::size_t size = 0; size < tasks.find("}\ntable Note"); ++size) {
    ASSERT_TRUE(refused(std::string(tasks.substr(0, size)), "", ""));
  }
}

std::string as_utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(Loader, FilesLoadAsEditorsSaveThem) {
  const testing::TempDirectory directory;
  const std::u16string_view wide =
      u"\ufeffinclude \"wakedb.fbs\";\r\n// \U0001f600\r\n"
      u"table T (stored: \"t\", primary_key: \"id\", topic: \"\u00e9\") {\r\n id: int; }\r\n";
  const std::string narrow =
      "include \"wakedb.fbs\";\r\n// \U0001f600\r\n"
      "table T (stored: \"t\", primary_key: \"id\", topic: \"\u00e9\") {\r\n id: int; }\r\n";
  for (const std::string& bytes :
       {narrow, "\xef\xbb\xbf" + narrow, as_utf16(wide, false), as_utf16(wide, true)}) {
    write_file(directory / "t.fbs", bytes);
    const Schema schema = Schema::load(directory / "t.fbs");
    EXPECT_EQ(schema.text(), narrow);
    EXPECT_EQ(schema.table("t").topic, "\u00e9");
  }
}

TEST(Loader, WhatIsNoSchemaFileGetsAClearError) {
  const testing::TempDirectory directory;
  const auto fails = [](const std::string& path, std::string_view reason) {
    return throws(ErrorCode::invalid_schema, {path, reason}, [&] { Schema::load(path); });
  };
  write_file(directory / "nul.fbs", std::string(tasks) + '\0');
  write_file(directory / "odd.fbs", "\xff\xfez");
  write_file(directory / "includer.fbs", "include \"gone.fbs\";");
  EXPECT_TRUE(fails(directory / "nul.fbs", "NUL"));
  EXPECT_TRUE(fails(directory / "odd.fbs", "UTF-16"));
  EXPECT_TRUE(fails(directory / "includer.fbs", "gone.fbs"));
  EXPECT_TRUE(fails(directory / "missing.fbs", "No such file"));
  EXPECT_TRUE(fails(directory.path(), "directory"));
}

TEST(Loader, IncludesResolveBesideTheirFileAndTheTextStandsAlone) {
  const testing::TempDirectory directory;
  std::filesystem::create_directory(directory / "parts");
  write_file(directory / "wakedb.fbs", "not the built-in text");
  write_file(directory / "parts/leaf.fbs",
             "include \"../main.fbs\"; namespace leaf; table Leaf { a: int; } // no newline");
  write_file(directory / "parts/part.fbs", R"(include "leaf.fbs";
      table Part (stored: "z", primary_key: "id") { id: int; one: leaf.Leaf; })");
  write_file(directory / "main.fbs", R"(/* include "no.fbs"; */ include "wakedb.fbs";
      include "parts/part.fbs"; include "parts/leaf.fbs";
      table Main (stored: "a", primary_key: "id") { id: int; part: Part; })");
  const Schema loaded = Schema::load(directory / "main.fbs");
  for (const Schema& copy : {loaded, Schema::parse(loaded.text()),
                             detail::deserialize_schema(detail::serialize_schema(loaded))}) {
    EXPECT_TRUE(copy == loaded);
    EXPECT_EQ(copy.text(), loaded.text());
    EXPECT_EQ(copy.tables()[1].object->name, "Part");
  }
  write_file(directory / "parts/leaf.fbs", "namespace leaf; table Leaf { a: int (json); }");
  EXPECT_TRUE(throws(ErrorCode::invalid_schema, {"leaf.fbs:1: table Leaf, field a"},
                     [&] { Schema::load(directory / "main.fbs"); }));
}

TEST(StoredSchema, TheFirstFormatStaysReadable) {
  const std::string bytes = testing::read_file(testing::data_path("schema/format_1.bin"));
  const Schema stored = detail::deserialize_schema(bytes);
  EXPECT_TRUE(stored == Schema::parse(tasks));
  EXPECT_EQ(detail::serialize_schema(stored), bytes);
  EXPECT_EQ(stored.table("tasks").index("by_city").fields[0].name, "address.city");
  EXPECT_EQ(stored.table("tasks").index("by_tag").vector_field, 1U);
  EXPECT_TRUE(stored.table("tasks").object->holds_secret);
}

Schema tasks_with_beats() {
  return Schema::parse(
      std::string(tasks) +
      R"(table Beat (stored: "beats", primary_key: "id", history: "2d") { id: int; })");
}

TEST(StoredSchema, AHistoryIsStoredInAFormatThatTheFirstReleaseRefuses) {
  const std::string bytes = detail::serialize_schema(tasks_with_beats());
  EXPECT_EQ(bytes.at(8), '\2');
  const Schema stored = detail::deserialize_schema(bytes);
  EXPECT_TRUE(stored == tasks_with_beats());
  EXPECT_EQ(stored.table("beats").history.value().count(), 2 * 86400);
  EXPECT_FALSE(stored.table("tasks").history.has_value());
}

TEST(StoredSchema, DamageIsReported) {
  const std::string bytes = detail::serialize_schema(tasks_with_beats());
  const auto fails = [](ErrorCode code, const std::string& changed) {
    return throws(code, {"stored schema"}, [&] { detail::deserialize_schema(changed); });
  };
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    ASSERT_TRUE(fails(ErrorCode::damaged, bytes.substr(0, size)));
  }
  EXPECT_TRUE(fails(ErrorCode::damaged, bytes + "x"));
  EXPECT_TRUE(fails(ErrorCode::unsupported_format, std::string(bytes).replace(8, 1, "\3")));

  // A changed name or flag is for the log's checksum to find. It must still do no harm.
  for (std::size_t bit = 72; bit < bytes.size() * 8; ++bit) {
    std::string changed = bytes;
    changed[bit / 8] = static_cast<char>(changed[bit / 8] ^ (1 << bit % 8));
    if (fails(ErrorCode::damaged, changed)) continue;
    const Schema schema = detail::deserialize_schema(changed);
    const Schema copy = detail::deserialize_schema(detail::serialize_schema(schema));
    ASSERT_TRUE(copy == schema);
    ASSERT_EQ(schema.obstacles_to(copy), std::vector<std::string>()) << "bit " << bit;
  }
}

}  // namespace
}  // namespace wakedb
