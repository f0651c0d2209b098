#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "os/file_system.h"
#include "store/pages.h"

namespace wakedb::detail {

using MetaPages = std::array<MetaPage, 2>;

/// Throws ErrorCode::damaged for a file that says it is in another version of LMDB's format.
[[noreturn]] void report_other_lmdb(const std::string& path);

/// Throws ErrorCode::damaged unless this can be meta page `number` of a file of that length.
void check_meta_page(const std::string& path, const MetaPage& page, std::uint64_t number,
                     std::uint64_t file_bytes);

/// Reads both, beside any folds. Throws ErrorCode::damaged unless LMDB can safely open the file,
/// and will take the newer of the two for the newer.
MetaPages read_meta_pages(const File& file, const std::string& path);

}  // namespace wakedb::detail
