#pragma once

#include <wakedb/options.h>

#include <cstdint>
#include <optional>
#include <string>

namespace wakedb::detail {

/// An entry of the tables' file that fails its checksum.
struct DamagedEntry {
  std::string key;
  /// At most as much as a row may have.
  std::string value;
  std::uint64_t file_offset = 0;
};

/// Reads every page that is in use in the tables of the database at `path`, beside any folds, and
/// throws ErrorCode::damaged for a fault in their structure. Returns the first entry that fails its
/// checksum.
std::optional<DamagedEntry> check_pages(const std::string& path, Options options);

}  // namespace wakedb::detail
