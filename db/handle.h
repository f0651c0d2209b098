#pragma once

#include <wakedb/database.h>

#include <memory>
#include <utility>

#include "txn/engine.h"
#include "txn/source.h"

namespace wakedb::detail {

/// The way between a Database and its Engine, for the library's calls that are not members.
struct Handle {
  static Database wrap(std::shared_ptr<Engine> engine) { return Database(std::move(engine)); }
  /// Throws if the handle may not be used.
  static Engine& engine_of(const Database& database) { return database.engine(); }
  static const std::shared_ptr<Engine>& shared_engine_of(const Database& database) {
    return database.shared_engine();
  }
  /// The same, even after a close.
  static Engine& any_engine_of(const Database& database) { return *database.engine_; }
  static Snapshot snapshot_of(std::shared_ptr<Source> source) {
    return Snapshot(std::move(source));
  }
  static Snapshot snapshot_of(State state) {
    return snapshot_of(std::make_shared<Source>(std::move(state)));
  }
  static PendingCommit pending(const Database& database, Commit commit, Place end) {
    return {database.engine_, commit, end};
  }
};

}  // namespace wakedb::detail
