#include "history/meter_rows.h"

#include <fmt/format.h>
#include <wakedb/database.h>

#include <algorithm>

#include "meters.wakedb.h"

namespace wakedb::bench {
namespace {

void load_meters(const std::string& directory, std::size_t rows) {
  constexpr std::size_t rows_a_load = 10'000;
  const Database database = Database::open(directory, meter_schema::schema());
  for (std::size_t first = 0; first < rows; first += rows_a_load) {
    database.write_async({}, [&](WriteTxn& txn) {
      for (std::size_t id = first; id < std::min(rows, first + rows_a_load); ++id) {
        txn.put(meter_schema::meters, {.id = id, .serial = serial_of(id)});
      }
    });
  }
  // The log of the load would only make each copy of the database slower.
  database.sync();
  database.trim(database.revision());
  database.close();
}

}  // namespace

std::string serial_of(std::uint64_t number) {
  return fmt::format("{:016x}", number * 0x9e3779b97f4a7c15);
}

std::string kept_meters(Run& run, std::size_t rows) {
  return run.workspace().keep(fmt::format("meters-{}", rows),
                              [rows](const std::string& kept) { load_meters(kept, rows); });
}

}  // namespace wakedb::bench
