#pragma once

#include <functional>
#include <string>
#include <vector>

#include "history/sieve.h"
#include "verify/held_database.h"

namespace wakedb::detail {

/// Copies the start of a log into a new database as packs, which keep its places and hold nothing
/// that the sieve catches. Each file of the source gives one pack.
struct PackCopy {
  /// Copies the files that hold any place before `to`, and the frames before `to` in them. Returns
  /// where the last pack ends.
  Place copy(Place to) const;

  HeldDatabase& source;
  const Sieve& sieve;
  const Location& target;
  /// If given, it sees each frame, and may change it. Otherwise packs that lose nothing are copied
  /// as they are.
  std::function<void(Frame&)> edit = {};
  /// The bookkeeping of frames to add at the end.
  std::function<std::vector<std::string>()> last_frames = {};
};

}  // namespace wakedb::detail
