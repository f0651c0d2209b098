#pragma once

#include <cstdint>
#include <string>

#include "log/segment.h"
#include "os/directory.h"

namespace wakedb::detail {

/// The next segment, zeroed and synced ahead of use, because a sync that must also allocate blocks
/// takes about twice as long. All handles share the one spare. Any thread may call this.
class SpareSegment {
 public:
  SpareSegment(Directory& directory, Segments& segments);

  /// Makes sure that there is a spare of at least `bytes`.
  void prepare(std::uint64_t bytes);
  /// Makes the spare, or a new one if it has under `bytes`, the segment at `start`, durably.
  /// The caller holds the writer lock, and no seal names that segment yet.
  void install(Place start, std::uint64_t bytes);

 private:
  void prepare_locked(std::uint64_t bytes);

  Directory& directory_;
  Segments& segments_;
  ExclusiveLock lock_;
  const std::string path_;
};

}  // namespace wakedb::detail
