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

/// LMDB trusts its file, and may crash or loop on a damaged one. This reads every page that is in
/// use with bounds checks, beside any folds, and throws ErrorCode::damaged unless LMDB can safely
/// be given the tables of the database at `path`. Returns the first entry that fails its checksum.
std::optional<DamagedEntry> check_pages(const std::string& path, Options options);

}  // namespace wakedb::detail
