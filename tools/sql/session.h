#pragma once

#include <wakedb/database.h>

#include <chrono>
#include <map>
#include <memory>
#include <string_view>

struct sqlite3;

namespace wakedb::sql {

/// What one statement sees: one revision of the database, and the past as it leads up to that.
class View {
 public:
  explicit View(Database database);

  const std::shared_ptr<const Snapshot>& now() const { return now_; }
  /// Throws what Database::snapshot_at() does.
  std::shared_ptr<const Snapshot> as_of(RevisionOrTime point);

  /// A time in any form that parse_time() takes, or "now", which is the same throughout the
  /// statement.
  std::optional<Time> time_in(std::string_view text) const;
  /// The same, but other text throws ErrorCode::invalid_argument.
  Time required_time_in(std::string_view text) const;

 private:
  Database database_;
  std::shared_ptr<const Snapshot> now_;
  std::chrono::system_clock::time_point began_ = std::chrono::system_clock::now();
  std::map<Revision, std::shared_ptr<const Snapshot>> past_;
};

/// A database as one connection of SQLite has it. SQLite makes one call at a time.
class Session {
 public:
  Session(sqlite3* connection, Database database, Hide hide);

  sqlite3* connection() const { return connection_; }
  const Database& database() const { return database_; }
  /// The schema that the tables were declared from.
  const Schema& schema() const { return schema_; }
  Hide hide() const { return hide_; }

  /// SQLite does not say when a statement begins or ends, but it keeps a statement's cursors open
  /// until the end. So a cursor gets the view that other open cursors have, or else a new one.
  /// Throws ErrorCode::schema_mismatch if the database has been migrated.
  std::shared_ptr<View> view();
  /// Null between statements.
  std::shared_ptr<View> current_view() const { return view_.lock(); }

 private:
  sqlite3* connection_;
  Database database_;
  Schema schema_;
  Hide hide_;
  std::weak_ptr<View> view_;
};

}  // namespace wakedb::sql
