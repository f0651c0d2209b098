#pragma once

#include <wakedb/database.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "settings.h"
#include "workspace.h"

namespace wakedb::bench {

/// A database with an unpacked log of a chosen length. Among a stream of changes to other rows,
/// each tracked row is written `versions` times, at even steps from the log's start to its end.
class LongLog {
 public:
  static constexpr std::size_t tracked_rows = 1000;
  static constexpr std::size_t versions = 10;

  /// Opens it to read. It is written when first needed, and kept in the workspace.
  LongLog(const Settings& settings, const Workspace& workspace, std::uint64_t log_bytes);

  static std::string tracked_key(std::size_t row);

  const Database& database() const { return database_; }
  /// The revision at which every tracked row has its first version, numbered 1.
  Revision first_versions() const { return transactions_a_version_; }
  std::uint64_t changes() const;

 private:
  std::uint64_t transactions_a_version_;
  Database database_;
};

}  // namespace wakedb::bench
