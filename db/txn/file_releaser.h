#pragma once

#include <thread>

#include "log/log_writer.h"
#include "txn/follower.h"
#include "txn/live_tables.h"

namespace wakedb::detail {

/// Lets go of the segments that any process has removed, and of a tables' file that it has
/// replaced. Their disk space is not freed while a handle has them open or mapped, and its program
/// may make no call for hours, so this has a thread of its own, which a removal wakes.
class FileReleaser {
 public:
  FileReleaser(Control& control, Segments& segments, LiveTables& tables, Follower& follower,
               Syncer& syncer, LogWriter& log)
      : control_(control),
        segments_(segments),
        tables_(tables),
        follower_(follower),
        syncer_(syncer),
        log_(log) {}

  void start();
  /// Only one thread may call it.
  void stop();

  /// Call it after removing segments. This handle lets go of them at once, and the others soon.
  void announce_removal();

 private:
  /// Changes with each removal. The floor counts too, since whoever trims may die before it tells.
  std::uint64_t news() const { return control_.removals + control_.floor_place; }
  void run(const std::stop_token& stop, std::uint64_t seen);
  void drop_references();

  Control& control_;
  Segments& segments_;
  LiveTables& tables_;
  Follower& follower_;
  Syncer& syncer_;
  LogWriter& log_;
  std::jthread thread_;
};

}  // namespace wakedb::detail
