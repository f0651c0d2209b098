#pragma once

#include <sqlite3.h>
#include <wakedb/database.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb::sql {

/// A statement of a Connection, which must outlive it. Failures throw Error.
class Statement {
 public:
  explicit Statement(sqlite3_stmt* owned) : handle_(owned, sqlite3_finalize) {}

  /// Goes to the next row of the result. False at the end.
  bool step();
  /// JSON cannot have a member twice, so a repeated name gets ":1" after it, as in SQLite's own
  /// views.
  std::vector<std::string> column_names() const;
  /// For reading columns and binding parameters.
  sqlite3_stmt* handle() const { return handle_.get(); }

 private:
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

/// SQLite in memory, with a database's tables. It cannot write to any file. One thread at a time
/// may use it.
class Connection {
 public:
  Connection(const Database& database, Hide hide);

  /// Takes the first statement off `text`. Empty if only spaces and comments are left.
  std::optional<Statement> prepare(std::string_view& text) const;
  sqlite3* handle() const { return handle_.get(); }

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

}  // namespace wakedb::sql
