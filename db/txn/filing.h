#pragma once

#include "log/syncer.h"
#include "txn/follower.h"

namespace wakedb::detail {

/// Which of the newest key files a new one takes in. Each read looks into every file, so there
/// should be few, but a key that is taken in is written again.
struct Merging {
  /// The new file may not begin before this. If it would have to, none is written.
  Place from = 0;
  /// The most log that the new file may come to cover by it.
  std::uint64_t most_bytes = 0;
};

/// Moves all that was written from the overlay's generations into a key file. The caller holds the
/// folder's lock.
void file_the_log(Follower& follower, Syncer& syncer, const Merging& merging);

/// For the handle that is alone: the last key file that leads back to `folded` through sound ones
/// and is of this very log, or null.
std::shared_ptr<const KeyFile> find_last_key_file(Segments& log, Place folded);

}  // namespace wakedb::detail
