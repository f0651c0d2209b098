#include "sql/attach.h"

#include <algorithm>
#include <array>

#include "sql/collations.h"
#include "sql/columns.h"
#include "sql/log_table.h"
#include "sql/row_table.h"

namespace wakedb::sql {

const sqlite3_api_routines* sqlite3_api = nullptr;

namespace {

constexpr int lowest_sqlite = 3'038'000;

bool has_database(sqlite3* connection) {
  sqlite3_stmt* statement = nullptr;
  sqlite3_prepare_v2(connection, "SELECT 1 COLLATE wakedb_time = 1", -1, &statement, nullptr);
  sqlite3_finalize(statement);
  return statement != nullptr;
}

Revision open_database(sqlite3* connection, std::span<sqlite3_value*> arguments) {
  const bool reveals = arguments.size() == 2 && bytes_in(arguments[1]) == "reveal";
  if (arguments.size() != (reveals ? 2 : 1) || sqlite3_value_type(arguments[0]) != SQLITE_TEXT) {
    throw Error(ErrorCode::invalid_argument,
                "wakedb_open takes the path of a database, and perhaps the word 'reveal'");
  }
  if (has_database(connection)) {
    throw Error(ErrorCode::misuse,
                "this connection has a wakedb database already; make a new one for another");
  }
  const Database database =
      Database::open(std::string(bytes_in(arguments[0])), {.read_only = true});
  attach(connection, database, reveals ? Hide::nothing : Hide::secrets);
  return database.revision();
}

void wakedb_open(sqlite3_context* result, int count, sqlite3_value** arguments) {
  try {
    const Revision revision = open_database(sqlite3_context_db_handle(result),
                                            {arguments, static_cast<std::size_t>(count)});
    sqlite3_result_int64(result, static_cast<sqlite3_int64>(revision));
  } catch (const std::exception& error) {
    sqlite3_result_error(result, error.what(), -1);
  }
}

/// wakedb_time(TIME, UNIT): the number that a field of that unit has for the time.
void wakedb_time(sqlite3_context* result, int, sqlite3_value** arguments) {
  constexpr std::array<std::string_view, 4> units{"s", "ms", "us", "ns"};
  if (sqlite3_value_type(arguments[0]) == SQLITE_NULL) return;
  try {
    const auto unit = std::ranges::find(units, bytes_in(arguments[1])) - units.begin();
    if (unit == std::ssize(units))
      throw Error(ErrorCode::invalid_argument, "the unit must be 's', 'ms', 'us' or 'ns'");
    const FieldDef field{.name = "wakedb_time",
                         .kind = Kind::int64,
                         .time_places = static_cast<std::uint8_t>(3 * unit)};
    const std::string_view text = bytes_in(arguments[0]);
    std::string storage;
    const Value count = parse_text(field, text == "now" ? "0s ago" : text, storage);
    sqlite3_result_int64(result, std::get<std::int64_t>(count.variant()));
  } catch (const std::exception& error) {
    sqlite3_result_error(result, error.what(), -1);
  }
}

}  // namespace

int start_extension(sqlite3* connection, char** message, const sqlite3_api_routines* api) {
  if (sqlite3_api != api) sqlite3_api = api;
  if (sqlite3_libversion_number() < lowest_sqlite) {
    *message =
        sqlite3_mprintf("wakedb needs SQLite 3.38 or later, and this is %s", sqlite3_libversion());
    return SQLITE_ERROR;
  }
  // A view or a trigger in somebody else's file must not be able to call it.
  return sqlite3_create_function(connection, "wakedb_open", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                 nullptr, wakedb_open, nullptr, nullptr);
}

void attach(sqlite3* connection, const Database& database, Hide hide) {
  const auto session = std::make_shared<Session>(connection, database, hide);
  add_collations(connection, session);
  // Being deterministic, it is worked out once in a statement.
  check_sqlite(connection, sqlite3_create_function(connection, "wakedb_time", 2,
                                                   SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr,
                                                   wakedb_time, nullptr, nullptr));
  SqlNames names;
  add_table(connection, names.claim("wakedb_transactions"), transactions_table(session));
  add_table(connection, names.claim("wakedb_changes"), changes_table(session));
  for (const TableDef* table : session->schema().tables_in_history()) {
    add_table(connection, names.claim(table->name), row_table(session, *table));
  }
}

}  // namespace wakedb::sql
