#include "sql/connection.h"

#include <climits>

#include "sql/attach.h"

namespace wakedb::sql {
namespace {

[[noreturn]] void report_failure_of(sqlite3* connection) {
  const int code = sqlite3_extended_errcode(connection);
  std::string message = sqlite3_errmsg(connection);
  if (message == "no query solution") {
    message += "; in a RIGHT or FULL JOIN, write a past table as (SELECT * FROM tasks(1))";
  }
  throw Error(code == SQLITE_CORRUPT_VTAB ? ErrorCode::damaged
              : code == SQLITE_RANGE      ? ErrorCode::trimmed
                                          : ErrorCode::invalid_argument,
              message);
}

}  // namespace

bool Statement::step() {
  const int result = sqlite3_step(handle());
  if (result != SQLITE_ROW && result != SQLITE_DONE) report_failure_of(sqlite3_db_handle(handle()));
  return result == SQLITE_ROW;
}

Connection::Connection(const Database& database, Hide hide) {
  // This is how a program that links SQLite comes by the pointers that an extension is given.
  sqlite3_auto_extension(reinterpret_cast<void (*)()>(start_extension));
  sqlite3* opened = nullptr;
  const int result =
      sqlite3_open_v2(":memory:", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  if (result != SQLITE_OK) report_failure_of(opened);
  // ATTACH and VACUUM INTO could write to any file.
  sqlite3_limit(opened, SQLITE_LIMIT_ATTACHED, 0);
  // Otherwise a mistyped name in double quotes would be taken for a string, and match nothing.
  sqlite3_db_config(opened, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  attach(opened, database, hide);
}

std::optional<Statement> Connection::prepare(std::string_view& text) const {
  if (text.size() > INT_MAX || text.find('\0') != std::string_view::npos) {
    throw Error(ErrorCode::invalid_argument, "the statement is too long, or holds a zero byte");
  }
  while (!text.empty()) {
    sqlite3_stmt* prepared = nullptr;
    const char* rest = nullptr;
    if (sqlite3_prepare_v2(handle(), text.data(), static_cast<int>(text.size()), &prepared,
                           &rest) != SQLITE_OK) {
      report_failure_of(handle());
    }
    text.remove_prefix(static_cast<std::size_t>(rest - text.data()));
    if (prepared != nullptr) return Statement(prepared);
  }
  return std::nullopt;
}

}  // namespace wakedb::sql
