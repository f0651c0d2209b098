#include "events/wanted_values.h"

#include <gtest/gtest.h>
#include <wakedb/json.h>

#include <array>
#include <string>

namespace wakedb::detail {
namespace {

constexpr std::string_view every_kind = R"(
  include "wakedb.fbs";
  enum Colour : byte { red = -1, green, blue }
  enum Mode : ubyte (bit_flags) { read, write }
  table Thing (stored: "things", primary_key: "id", topic: "Thing",
               filter_keys: "id,big,flag,colour,mode,maybe,text,blob") {
    id: int; big: ulong; flag: bool; colour: Colour; mode: Mode = read; maybe: short = null;
    text: string; blob: [ubyte];
  })";

constexpr std::array rows = {
    R"({"id":1,"big":18446744073709551615,"flag":true,"colour":"red","mode":"read write"})",
    R"({"id":-1,"big":1,"colour":7,"mode":0,"maybe":0,"text":"","blob":""})",
    R"({"id":0,"colour":"blue","maybe":-1,"text":"01","blob":"QQ=="})"};

// How those values print, and other ways to write them.
constexpr std::array names = {"",           "0",
                              "1",          "-1",
                              "+1",         "01",
                              "-0",         "1.0",
                              "7",          "3",
                              "true",       "false",
                              "red",        "blue",
                              "read",       "green",
                              "QQ",         "QQ==",
                              "read write", "write read",
                              "A",          "18446744073709551615"};

TEST(WantedValue, IsOneThatPrintsAsAName) {
  const Schema schema = Schema::parse(every_kind);
  const TableDef& table = schema.table("things");
  int matches = 0;
  for (const char* name : names) {
    NameSet wanted;
    wanted.add(name);
    for (const char* json : rows) {
      const RowBuffer row = row_from_json(table, json);
      for (const FieldPath& path : table.filter_keys) {
        const Value value = read_field(row.row(), path);
        std::string printed;
        append_text(printed, path.leaf(), value);
        EXPECT_EQ(WantedValues(path, wanted).contains(value), printed == name)
            << path.name << " is " << printed << ", and " << name << " is wanted";
        matches += printed == name ? 1 : 0;
      }
    }
  }
  EXPECT_EQ(matches, rows.size() * table.filter_keys.size());
}

}  // namespace
}  // namespace wakedb::detail
