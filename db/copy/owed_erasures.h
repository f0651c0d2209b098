#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "txn/engine.h"

// An archive reaches further back than its database, so an erasure's record, which names changes
// and no keys, cannot tell it what to erase. forget() therefore leaves each archive a file with
// hashes of the keys. It is no part of the log, so nothing remains of it once it is removed.
namespace wakedb::detail {

/// The note that marks an archive's consumer.
inline constexpr std::string_view archive_note = "wakedb/archive";

/// Rows of one table whose past must go.
struct ForgottenRows {
  /// `key` is the row's in the store. `kept_image` is empty unless the row is live.
  void add(std::string_view key, std::string_view kept_image);
  bool has(std::string_view key) const;
  /// For a key that it has, whether this is the version that stays.
  bool keeps(std::string_view key, std::string_view image) const;

  Space table = 0;
  std::uint64_t salt = 0;
  /// The hash of each key, with that of the image which stays.
  std::map<std::uint64_t, std::uint64_t> hashes = {};
};

struct OwedErasure {
  /// The database's revision once the forget() was done.
  Revision revision = 0;
  /// Whether that revision is its record. None is logged if the database had nothing to erase.
  bool is_logged = false;
  ForgottenRows rows = {};
  std::string file = {};
};

/// Leaves it for each archive of the database. The caller holds the writer lock, and has yet to log
/// the erasure, so whoever sees a later commit sees the file too.
void owe_to_archives(const Location& location, const State& state, const OwedErasure& owed);

/// What this consumer's archive is owed, through that revision.
std::vector<OwedErasure> owed_erasures(const Location& location, std::string_view consumer,
                                       Revision through);
void remove_owed(const Location& location, const std::vector<OwedErasure>& done);

/// Removes what was owed to archives whose consumers have been dropped.
void remove_unclaimed_erasures(Engine& engine);

}  // namespace wakedb::detail
