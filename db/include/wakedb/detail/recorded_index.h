#pragma once

#include <wakedb/database.h>

#include <cstdint>
#include <optional>

namespace wakedb::detail {

/// Transaction::index() of a revision, even of the floor, which no LogReader gives. A snapshot of
/// the present may have a higher one, from a later commit that changed no row. Throws as
/// Database::read_log() does.
std::optional<std::uint64_t> recorded_index(const Database& database, Revision revision);

}  // namespace wakedb::detail
