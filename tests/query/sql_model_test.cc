// Random queries must give the same on the virtual tables as on ordinary tables, which are filled
// from what the test itself wrote.

#include <algorithm>
#include <map>

#include "query/fixture.h"
#include "query/sql_rows.h"

namespace wakedb::testing {
namespace {

struct Sample {
  std::string json;
  std::string sql;
};

struct SampledField {
  std::string name;
  std::vector<Sample> values;
};

/// The first two are the key.
const std::vector<SampledField> sampled_fields = {
    {"region",
     {{R"("eu")", "'eu'"},
      {R"("EU")", "'EU'"},
      {R"("")", "''"},
      {R"("05")", "'05'"},
      {R"("5")", "'5'"},
      {R"("é\u0085")", "('é' || char(133))"}}},
    {"id",
     {{"-1", "-1"},
      {"0", "0"},
      {"5", "5"},
      {"6", "6"},
      {"9223372036854775807", "9223372036854775807"}}},
    {"version", {{"null", "NULL"}, {"-32768", "-32768"}, {"5", "5"}, {"32767", "32767"}}},
    {"state",
     {{R"("Up")", "'Up'"}, {R"("Down")", "'Down'"}, {R"("Asleep")", "'Asleep'"}, {"5", "'5'"}}},
    {"big",
     {{"0", "0"},
      {"5", "5"},
      {"9223372036854775807", "9223372036854775807"},
      {"9223372036854775808", "'9223372036854775808'"},
      {"18446744073709551614", "'18446744073709551614'"},
      {"18446744073709551615", "'18446744073709551615'"}}},
    {"load", {{"0.1", "0.1"}, {"5", "5.0"}, {R"("NaN")", "'NaN'"}, {R"("-Infinity")", "-9e999"}}},
    {"on", {{"true", "1"}, {"false", "0"}}},
    {"blob", {{"null", "NULL"}, {R"("")", "x''"}, {R"("NQ==")", "x'35'"}}},
    {"tags", {{"null", "NULL"}, {"[]", "'[]'"}, {R"(["a","b"])", R"('["a","b"]')"}}},
    {"pin", {{"5", "NULL"}, {"0", "NULL"}}}};

constexpr std::string_view copy_columns =
    R"(region TEXT, id INTEGER, version INTEGER, state TEXT, big BLOB COLLATE wakedb_digits, load REAL,
       "on" INTEGER, blob BLOB, tags TEXT, pin INTEGER)";

class SqlModel : public DevicesTest {
 protected:
  /// Commits one transaction, and copies the state after it into the table copy_REVISION.
  void commit_and_copy() {
    std::map<std::string, std::optional<std::string>> before;
    const Commit commit =
        db.write({.actor = one_of<std::string>({"ana", "bo"})}, [&](WriteTxn& txn) {
          for (int count = 1 + below(8); count > 0; --count) write_one(txn, before);
        });
    if (commit.changes == 0) return;
    const Transaction logged = db.read_log(commit.revision - 1).next().value();
    std::string text = fmt::format("CREATE TABLE copy_{}({});", commit.revision, copy_columns);
    for (const auto& [key, row] : rows_) {
      text += fmt::format("INSERT INTO copy_{} VALUES({});", commit.revision,
                          row.substr(0, row.find("/*")));
    }
    for (const auto& [key, old] : before) {
      const auto now = rows_.find(key);
      if (now == rows_.end() ? !old : old == now->second) continue;
      text += fmt::format(
          "INSERT INTO changes VALUES({}, '{}', '{}', 'devices', '{}', json_array({}));",
          commit.revision, wakedb::to_string(logged.time()), logged.actor(),
          !old                 ? "insert"
          : now == rows_.end() ? "delete"
                               : "update",
          key);
    }
    rows_of(connection, text);
  }

  std::string condition() {
    if (below(6) == 0)
      return fmt::format("({} {} {})", condition(), below(3) ? "OR" : "AND", condition());
    const SampledField& field = below(2) ? sampled_fields[random() % 2] : one_of(sampled_fields);
    const auto value = [&] {
      // Digits in quotes are refused there.
      return below(4) > 0 || field.name == "big"
                 ? one_of(field.values).sql
                 : one_of<std::string>({"NULL", "5", "'5'", "5.0", "5.5", "0xFFFFFFFFFF",
                                        "-0x100000000", "'0x5'", "-1e0",
                                        "9223372036854775807.0 - 1e4", "0.10000000149", "0.1",
                                        "x'35'", "'eu'", "-7", "40000", "'up'",
                                        "'09223372036854775808'", "CAST(5 AS INTEGER)"});
    };
    if (below(8) == 0) return fmt::format(R"("{}" IN ({}, {}))", field.name, value(), value());
    return fmt::format(R"("{}" {} {}{})", field.name,
                       one_of<std::string>({"=", "=", "=", "<", "<=", ">", ">=", "!=", "IS"}),
                       value(), below(10) == 0 ? " COLLATE NOCASE" : "");
  }

  /// `{0}` stands for the table.
  std::string rows_query() {
    std::string where = condition();
    while (below(2) == 0) where += " AND " + condition();
    // SQLite 3.40 drops a collation when it turns an OR into an IN, for its own indexes too.
    if (contains(where, " OR ") && contains(where, "NOCASE")) return rows_query();
    const std::string all =
        R"(region, id, version, state, big, load, "on", hex(blob), typeof(blob), tags, pin)";
    if (below(5) == 0) {
      return fmt::format(
          "SELECT a.id, b.region, b.id FROM (SELECT * FROM {{0}} WHERE {}) a {} JOIN {{0}} b "
          "ON b.{} = a.{} AND b.id {} a.id",
          where, one_of<std::string>({"CROSS", "LEFT"}),
          one_of<std::string>({"region", "version", "load"}),
          one_of<std::string>({"region", "id", "big"}), one_of<std::string>({"=", ">"}));
    }
    // Nor does it sort text that equals a number, such as '5' and '05'.
    if (below(2) == 0 || contains(where, "CAST"))
      return fmt::format("SELECT {} FROM {{0}} WHERE {}", all, where);
    const std::string order =
        one_of<std::string>({"region, id", "id", "version", "version, state", "state", "big"});
    const std::string way = below(2) ? " DESC" : "";
    const std::size_t comma = order.find(',');
    return fmt::format(
        "SELECT {} FROM {{0}} WHERE {} ORDER BY {}{} LIMIT 5", order, where,
        comma == order.npos || below(4) == 0 ? order : std::string(order).insert(comma, way), way);
  }

  std::string changes_query() {
    const auto any_time = [&] { return one_of(rows_of(connection, "SELECT time FROM changes")); };
    const auto part = [&]() -> std::string {
      const std::string op = one_of<std::string>({"=", "<", "<=", ">", ">="});
      if (below(3) == 0) return fmt::format("time {} {}", op, any_time());
      if (below(2) == 0)
        return fmt::format("revision {} {}{}", op, below(40) - 2, below(4) ? "" : ".5");
      return fmt::format("table_name = 'devices' AND key = json_array({}, {})",
                         one_of(sampled_fields[0].values).sql,
                         one_of(sampled_fields[1].values).sql);
    };
    const std::string where = fmt::format("{} {} {}", part(), below(4) ? "AND" : "OR", part());
    if (below(2) == 0) return "SELECT revision, time, actor, op, key FROM {0} WHERE " + where;
    return fmt::format("SELECT revision FROM {{0}} WHERE {} ORDER BY revision {} LIMIT 9", where,
                       below(2) ? "DESC" : "");
  }

  /// Returns whether the query found anything.
  bool expect_the_same(const std::string& query, const std::string& virtual_table,
                       const std::string& copy) const {
    const auto answer = [&](const std::string& table) {
      Words rows = rows_of(connection, fmt::format(fmt::runtime(query), table));
      if (!contains(query, "ORDER BY")) std::ranges::sort(rows);
      return rows;
    };
    const Words expected = answer(copy);
    EXPECT_EQ(answer(virtual_table), expected) << virtual_table << ": " << query;
    return !expected.empty();
  }

  sql::Connection connection{db, Hide::secrets};

 private:
  void write_one(WriteTxn& txn, std::map<std::string, std::optional<std::string>>& before) {
    Words members;
    Words literals;
    for (const SampledField& field : sampled_fields) {
      const Sample& value = one_of(field.values);
      members.push_back(fmt::format(R"("{}":{})", field.name, value.json));
      literals.push_back(value.sql);
    }
    const RowBuffer row = row_from_json(devices, fmt::format("{{{}}}", fmt::join(members, ",")));
    const std::string key = literals[0] + ", " + literals[1];
    before.try_emplace(key, rows_.contains(key) ? std::optional(rows_[key]) : std::nullopt);
    if (below(4) == 0) {
      txn.erase(devices, row.row());
      rows_.erase(key);
    } else {
      txn.put(row.row());
      // The secret makes a difference that SQL does not see.
      rows_[key] = fmt::format("{}/*{}", fmt::join(literals, ", "), members.back());
    }
  }

  /// Each row's values in SQL, by those of its key.
  std::map<std::string, std::string> rows_;
};

TEST_F(SqlModel, RandomQueriesAgreeWithOrdinaryTablesNowAndInThePast) {
  rows_of(connection,
          "CREATE TABLE changes(revision INTEGER, time TEXT, actor TEXT, table_name TEXT, op TEXT, "
          "key TEXT)");
  while (db.revision() < 20) commit_and_copy();
  pack(db);
  while (db.revision() < 36) commit_and_copy();

  const int count = rounds(1200, 60'000);
  int found = 0;
  for (int round = 0; round < count && !HasFailure(); ++round) {
    const int past = 1 + below(36);
    found += round % 4 == 0   ? expect_the_same(changes_query(), "wakedb_changes", "changes")
             : round % 4 == 1 ? expect_the_same(rows_query(), "devices", "copy_36")
                              : expect_the_same(rows_query(), fmt::format("devices({})", past),
                                                fmt::format("copy_{}", past));
  }
  EXPECT_GT(found, count / 4);
}

}  // namespace
}  // namespace wakedb::testing
