#include "sql/connection.h"

#include <algorithm>
#include <atomic>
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

/// A program that links SQLite comes by the pointers that an extension is given by being one for a
/// moment. Staying one would add wakedb_open() to every other connection in the process.
const sqlite3_api_routines* extension_pointers() {
  static std::atomic<const sqlite3_api_routines*> given;
  static const bool found = [] {
    const auto keep = +[](sqlite3*, char**, const sqlite3_api_routines* api) {
      given = api;
      return SQLITE_OK;
    };
    sqlite3_auto_extension(reinterpret_cast<void (*)()>(keep));
    sqlite3* trial = nullptr;
    sqlite3_open(":memory:", &trial);
    sqlite3_close(trial);
    sqlite3_cancel_auto_extension(reinterpret_cast<void (*)()>(keep));
    return given != nullptr;
  }();
  if (!found) throw Error(ErrorCode::invalid_argument, "this SQLite was built without extensions");
  return given;
}

}  // namespace

bool Statement::step() {
  const int result = sqlite3_step(handle());
  if (result != SQLITE_ROW && result != SQLITE_DONE) report_failure_of(sqlite3_db_handle(handle()));
  return result == SQLITE_ROW;
}

std::vector<std::string> Statement::column_names() const {
  std::vector<std::string> names;
  for (int column = 0; column < sqlite3_column_count(handle()); ++column) {
    const std::string given = sqlite3_column_name(handle(), column);
    std::string name = given;
    for (int count = 1; std::ranges::count(names, name) > 0; ++count) {
      name = given + ":" + std::to_string(count);
    }
    names.push_back(std::move(name));
  }
  return names;
}

Connection::Connection(const Database& database, Hide hide) {
  sqlite3* opened = nullptr;
  const int result =
      sqlite3_open_v2(":memory:", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  if (result != SQLITE_OK) report_failure_of(opened);
  char* message = nullptr;
  if (start_extension(opened, &message, extension_pointers()) != SQLITE_OK) {
    const std::unique_ptr<char, void (*)(void*)> owned(message, sqlite3_free);
    if (message == nullptr) report_failure_of(opened);
    throw Error(ErrorCode::invalid_argument, message);
  }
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
