#pragma once

#include <cstdint>

#include "store/pages.h"

// LMDB lists its free pages in a tree of records. A record's key is the id of the commit that freed
// its pages, and its value is their count and then their numbers.
namespace wakedb::detail {

/// The pages that no entry may use: the free ones, and those that list them. Throws
/// ErrorCode::damaged if the list is at odds with itself.
PageSet read_free_pages(const Pages& version);

/// Whether the commit that made `version` replaced the trees of `other`. That tells the order of
/// two meta pages without trusting their ids. It is false if the answer cannot be read.
bool replaced(const Pages& version, const Pages& other);

/// Whether any page holds the record of the commit `id`, as one does after that commit was made.
bool has_trace_of_commit(const Pages& file, std::uint64_t id);

}  // namespace wakedb::detail
