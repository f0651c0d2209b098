#pragma once

#include <wakedb/options.h>
#include <wakedb/schema.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "log/frame.h"
#include "os/directory.h"
#include "txn/engine.h"

namespace wakedb::detail {

/// A database that is being made, in a directory that was missing or empty. Nothing can open it
/// until finish(). If it is never finished, whoever next makes one there clears it away.
class NewDatabase {
 public:
  /// Null if `path` holds a database. Throws ErrorCode::not_a_database if it holds anything else.
  static std::unique_ptr<NewDatabase> begin(const std::string& path, const Options& options);
  /// The same, but throws ErrorCode::already_exists if `path` holds anything.
  static std::unique_ptr<NewDatabase> require(const std::string& path, const Options& options);
  /// The same for a copy, which may not lie inside its source.
  static std::unique_ptr<NewDatabase> copy_of(const Location& source, const std::string& path,
                                              const Options& options);

  /// Frees the space of one that was not finished.
  ~NewDatabase();

  /// Writes a log of one frame, and tables that have folded nothing.
  void start_log(const Payload& payload);
  /// Opens it, once its log is started. The handle must be closed before finish().
  std::shared_ptr<Engine> open(const Options& options);
  /// All that was written must have been synced.
  void finish();

  const Location& location() const { return location_; }

 private:
  NewDatabase(Location location, const Options& options, std::unique_ptr<LockFile> lock)
      : location_(std::move(location)), options_(options), lock_(std::move(lock)) {}

  void clear_leftovers();
  void write_identity();

  Location location_;
  Options options_;
  std::unique_ptr<LockFile> lock_;
};

/// Finishes `made` as a database with this schema, at revision 0.
void create_database(NewDatabase& made, const Schema& schema);

}  // namespace wakedb::detail
