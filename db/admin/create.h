#pragma once

#include <wakedb/options.h>
#include <wakedb/schema.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "os/directory.h"

namespace wakedb::detail {

/// A database that is being made, in a directory that was missing or empty. Nothing can open it
/// until finish(). If it is never finished, whoever next makes one there clears it away.
class NewDatabase {
 public:
  /// Null if `path` holds a database. Throws ErrorCode::not_a_database if it holds anything else.
  static std::unique_ptr<NewDatabase> begin(const std::string& path, const Options& options);

  /// Writes the log, with `record` as revision 0, and tables that have folded nothing.
  void start_log(std::string_view record);
  void finish();

  const Location& location() const { return location_; }

 private:
  NewDatabase(Location location, const Options& options, std::unique_ptr<LockFile> lock)
      : location_(std::move(location)), options_(options), lock_(std::move(lock)) {}

  void clear_leftovers();

  Location location_;
  Options options_;
  std::unique_ptr<LockFile> lock_;
};

/// Makes a database with this schema at revision 0. False if `path` already holds a database.
bool create_database(const std::string& path, const Schema& schema, const Options& options);

}  // namespace wakedb::detail
