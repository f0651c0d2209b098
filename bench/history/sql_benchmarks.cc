#include "history/sql_benchmarks.h"

#include <fmt/format.h>

#include <fstream>
#include <random>

#include "history/meter_rows.h"
#include "require.h"
#include "sql/connection.h"

namespace wakedb::bench {
namespace {

/// A connection in which "meters" is wakedb's table, or an ordinary one with the same rows.
class Meters {
 public:
  Meters(Run& run, std::size_t rows, bool is_native)
      : connection_(Database::open(kept_meters(run, rows), {.read_only = true}), Hide::secrets) {
    if (!is_native) return;
    sqlite3_limit(connection_.handle(), SQLITE_LIMIT_ATTACHED, 1);
    // The connection may not create files, but an empty one is a database.
    const std::string file = run.workspace().make_scratch() + "/meters.db";
    std::ofstream(file).close();
    sql::Statement attach = prepare("ATTACH ? AS native");
    sqlite3_bind_text(attach.handle(), 1, file.c_str(), -1, SQLITE_TRANSIENT);
    attach.step();
    for (const char* statement :
         {"PRAGMA native.mmap_size = 2147483648", "PRAGMA native.cache_size = -1048576",
          "CREATE TABLE native.copy(id INTEGER PRIMARY KEY, serial TEXT, reading INTEGER)",
          "INSERT INTO native.copy SELECT * FROM meters"}) {
      prepare(statement).step();
    }
    name_ = "native.copy";
  }

  sql::Statement prepare(std::string_view text) const { return connection_.prepare(text).value(); }
  const std::string& name() const { return name_; }

 private:
  sql::Connection connection_;
  std::string name_ = "meters";
};

void filter_and_count(Run& run, std::size_t rows, bool is_native) {
  constexpr int passes = 10;
  const Meters meters(run, rows, is_native);
  sql::Statement query =
      meters.prepare(fmt::format("SELECT count(*) FROM {} WHERE serial < '4'", meters.name()));
  std::int64_t expected = 0;
  for (std::size_t id = 0; id < rows; ++id) expected += serial_of(id) < "4" ? 1 : 0;
  const auto pass = [&] {
    require(query.step() && sqlite3_column_int64(query.handle(), 0) == expected,
            "the count is wrong");
    sqlite3_reset(query.handle());
    return rows;
  };
  pass();
  for (int i = 0; i < passes; ++i) run.time(pass);
}

void look_up_keys(Run& run, std::size_t rows, bool is_native) {
  const Meters meters(run, rows, is_native);
  sql::Statement query =
      meters.prepare(fmt::format("SELECT id FROM {} WHERE id = ?", meters.name()));
  std::mt19937_64 random(1);
  const auto pass = [&] {
    for (std::size_t i = 0; i < run.settings().rows; ++i) {
      const auto id = static_cast<std::int64_t>(random() % rows);
      sqlite3_bind_int64(query.handle(), 1, id);
      require(query.step() && sqlite3_column_int64(query.handle(), 0) == id, "a row is wrong");
      sqlite3_reset(query.handle());
    }
    return run.settings().rows;
  };
  pass();
  run.time(pass);
}

}  // namespace

std::vector<Benchmark> sql_benchmarks() {
  std::vector<Benchmark> benchmarks;
  for (const bool is_native : {false, true}) {
    const auto add = [&](std::string_view name, auto work, std::size_t twentieths) {
      benchmarks.push_back(
          {fmt::format("sql_{}/{}", name, is_native ? "sqlite" : "wakedb"),
           [=](Run& run) { work(run, (run.settings().rows * twentieths + 19) / 20, is_native); }});
    };
    add("filter", filter_and_count, 100);
    add("lookup_short", look_up_keys, 1);
    add("lookup_long", look_up_keys, 100);
  }
  return benchmarks;
}

}  // namespace wakedb::bench
