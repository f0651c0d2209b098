#pragma once

#include <functional>

#include "os/meter.h"
#include "txn/engine.h"

namespace wakedb::detail {

/// The right to change a database's schema, which one thread of one process has at a time.
class SchemaLock {
 public:
  explicit SchemaLock(Engine& engine);

  /// A settled state whose schema stays the database's until log() is called.
  State state();

  /// Logs the record that brings `next` in, and returns the end of its frame.
  using Append = std::function<Place(Engine::Writer& writer)>;

  /// Builds the indexes that `next` adds, while writers go on, and calls `append` under the writer
  /// lock once they are complete. The caller must settle the result. If this throws, or its process
  /// dies, the database is as it was.
  ///
  ///     sort the rows' entries -> write them -> catch up from the log -> lock, catch up the rest
  Place log(const Schema& next, Meter& meter, const Append& append);

 private:
  /// Clears away what this migration or an earlier one left unfinished.
  void sweep_unclaimed();

  Engine& engine_;
  std::unique_lock<ExclusiveLock> lock_;
};

}  // namespace wakedb::detail
