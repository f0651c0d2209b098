#include "sql/attach.h"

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
  const auto session = std::make_shared<Session>(database, hide);
  add_collations(connection, session);
  SqlNames names;
  add_table(connection, names.claim("wakedb_transactions"), transactions_table(session));
  add_table(connection, names.claim("wakedb_changes"), changes_table(session));
  for (const TableDef* table : session->schema().tables_in_history()) {
    add_table(connection, names.claim(table->name), row_table(session, *table));
  }
}

}  // namespace wakedb::sql
