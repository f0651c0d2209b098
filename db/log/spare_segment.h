#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "log/segment.h"
#include "os/directory.h"

namespace wakedb::detail {

/// The next segment, made and synced ahead of use, because a sync that must also allocate blocks
/// takes about twice as long. All handles share the one spare. Any thread may call this.
class SpareSegment {
 public:
  SpareSegment(Directory& directory, Segments& segments);

  /// It holds for the spares that this handle makes from now on.
  void choose(Blanking blanking) { blanking_ = blanking; }
  /// Makes sure that there is a spare of at least `bytes`.
  void prepare(std::uint64_t bytes);
  /// Makes the spare the segment at `start`, durably, or a new one of `bytes` if the spare has
  /// under `least_bytes`. The caller holds the writer lock, and no seal names that segment yet.
  void install(Place start, std::uint64_t least_bytes, std::uint64_t bytes);
  /// Removes the spare, for its space. False if there was none.
  bool discard();

 private:
  void prepare_locked(std::uint64_t bytes);

  Directory& directory_;
  Segments& segments_;
  ExclusiveLock lock_;
  const std::string path_;
  std::atomic<Blanking> blanking_ = Blanking::zeroed;
};

}  // namespace wakedb::detail
