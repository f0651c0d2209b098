#pragma once

#include <wakedb/position.h>

#include "store/head.h"

// The errors for a position that cannot be read from.
namespace wakedb::detail {

[[noreturn]] void report_trimmed(Revision revision, Revision floor);

/// Throws ErrorCode::trimmed below the floor, and ErrorCode::other_history past the head.
void check_readable(const Head& head, Revision revision);

/// For a revision that is asked about rather than resumed from: throws ErrorCode::not_found past
/// the head.
void check_reached(const Head& head, Revision revision);

/// Throws ErrorCode::other_history unless `chain`, which this database has there, is the
/// position's.
void check_chain(Position position, std::uint64_t chain);

}  // namespace wakedb::detail
