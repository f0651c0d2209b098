#include "key_list.h"

#include <gtest/gtest.h>
#include <wakedb/json.h>

#include "cli/cli_fixture.h"

namespace wakedb::testing {
namespace {

class KeyFile : public ::testing::Test {
 protected:
  cli::KeyList read(std::string_view table, std::string_view text) const {
    write_file(directory_ / "keys", text);
    program::TextInput input(directory_ / "keys", {});
    return cli::read_key_list(input, schema_.table(table));
  }

  /// Each key as JSON, after its line's number. Or else the refusal.
  std::string keys_in(std::string_view table, std::string_view text) const {
    try {
      const cli::KeyList list = read(table, text);
      std::string keys;
      for (std::size_t at = 0; at < list.keys.size(); ++at) {
        const RowBuffer key = detail::row_with_key(schema_.table(table), list.keys[at]);
        keys += std::to_string(list.lines[at]) + key_to_json(key.row());
      }
      return keys;
    } catch (const Error& error) {
      return error.what();
    }
  }

 private:
  TempDirectory directory_;
  Schema schema_ = Schema::parse(R"(include "wakedb.fbs";
      table Person (stored: "people", primary_key: "name") { name: string; age: int; }
      table Order (stored: "orders", primary_key: "id") { id: ulong; }
      table Flag (stored: "flags", primary_key: "on") { on: bool; }
      table Task (stored: "tasks", primary_key: "project,id") { project: string; id: long; })");
};

TEST_F(KeyFile, TakesValuesArraysAndRows) {
  EXPECT_EQ(keys_in("people", "ana lee\n\"bo \"\n\n [\"[cy\"]\n{\"gone\":1,\"name\":\"zoë\"}\n007"),
            R"(1["ana lee"]2["bo "]4["[cy"]5["zoë"]6["007"])");
  EXPECT_EQ(keys_in("orders", " 7\t\n\"8\"\n[18446744073709551615]\n"),
            "1[7]2[8]3[18446744073709551615]");
  EXPECT_EQ(keys_in("flags", "true\n[false]\n"), "1[true]2[false]");
  EXPECT_EQ(keys_in("tasks", "{\"id\":-7,\"project\":\"web\"}\n[\"a/b\", 8]\n"),
            R"(1["web",-7]2["a/b",8])");
  EXPECT_TRUE(keys_in("people", "\n \n").ends_with("holds no key"));
}

TEST_F(KeyFile, GivesTheSameKeysHoweverItWasSaved) {
  const std::string expected = R"(1["a"]3["b"])";
  EXPECT_EQ(keys_in("people",
                    "\xEF\xBB\xBF"
                    "a\r\n\r\nb\r\n"),
            expected);
  EXPECT_EQ(keys_in("people", "a\r\rb"), expected);
  EXPECT_EQ(keys_in("people", std::string("\xFF\xFE"
                                          "a\0\r\0\n\0\r\0\n\0b\0",
                                          14)),
            expected);
  EXPECT_EQ(keys_in("people", "\n{\n\"name\": \"a\"\n}\n{\n\"name\": \"b\"\n}\n"),
            R"(2["a"]5["b"])");
  EXPECT_EQ(keys_in("people", "[{\"name\":\"a\"},\n\n{\"name\":\"b\"}]"), expected);

  // Line breaks fall on each side of the ends of the blocks in which a file is read.
  std::string many;
  for (int line = 0; line < 70000; ++line) many += "a\r\n";
  const cli::KeyList list = read("people", many);
  EXPECT_EQ(list.keys.size(), 70000U);
  EXPECT_EQ(list.lines.back(), 70000U);
}

TEST_F(KeyFile, AHeadingIsNoKeyUnlessItCouldBeOne) {
  EXPECT_EQ(keys_in("orders", "ID\n7\n"), "2[7]");
  EXPECT_FALSE(read("orders", "ID\n7\n").first_may_be_heading);
  EXPECT_EQ(keys_in("people", "name\nana\n"), R"(1["name"]2["ana"])");
  EXPECT_TRUE(read("people", "\"Name\"\nana\n").first_may_be_heading);
  EXPECT_FALSE(read("people", "ana\nname\n").first_may_be_heading);
}

TEST_F(KeyFile, ABadLineIsRefusedWithItsNumber) {
  const std::vector<Words> cases{{"orders", "7\nseven", "seven"},
                                 {"orders", "7\n1.23E+25", "id"},
                                 {"people", "a\nb ", "space"},
                                 {"people", "a\nzo\xEB", "UTF-8"},
                                 {"people", "a\n[b", "JSON"},
                                 {"people", "a\n[\"b\",\"c\"]", "part"},
                                 {"people", "a\n{\"age\":1}", "\"name\" of the key is missing"},
                                 {"people", "a\n{\"name\":\"b\",\"name\":\"c\"}", "repeated"},
                                 {"people", "a\n" + std::string(385, 'x'), "384"},
                                 {"tasks", "[\"web\",7]\nweb/8", "[project,id]"},
                                 {"tasks", "[\n[\"web\",7]]", "one a line"},
                                 {"tasks", "[\n{\"id\":7}]", "missing"}};
  for (const Words& one : cases) {
    const std::string refusal = keys_in(one[0], one[1]);
    EXPECT_TRUE(contains(refusal, "line 2: ") && contains(refusal, one[2])) << refusal;
  }
  EXPECT_EQ(read("people", std::string(384, 'x')).keys.size(), 1U);
}

}  // namespace
}  // namespace wakedb::testing
