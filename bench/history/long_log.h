#pragma once

#include <wakedb/database.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "scratch_directory.h"
#include "settings.h"

namespace wakedb::bench {

/// A database with a log of a chosen length. Among a stream of changes to other rows, each tracked
/// row is written `versions` times, at even steps from the log's start to its end.
class LongLog {
 public:
  static constexpr std::size_t tracked_rows = 1000;
  static constexpr std::size_t versions = 10;

  LongLog(const Settings& settings, std::uint64_t log_bytes);

  static std::string tracked_key(std::size_t row);

  const Database& database() const { return database_; }
  /// The revision at which every tracked row has its first version, numbered 1.
  Revision first_versions() const { return first_versions_; }
  std::uint64_t changes() const { return changes_; }

 private:
  ScratchDirectory directory_;
  Database database_;
  Revision first_versions_ = 0;
  std::uint64_t changes_ = 0;
};

}  // namespace wakedb::bench
