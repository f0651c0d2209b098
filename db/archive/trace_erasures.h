#pragma once

#include <string>
#include <vector>

#include "archive/index.h"
#include "copy/owed_erasures.h"

namespace wakedb::detail::archiving {

/// Finds the rows of erasures for which forget() left this archive no file: those that a replica
/// has repeated, and those from before a database came here. Their records name changes, so the
/// keys are looked up in the archive, where it has the same history as `source`.
///
/// `source` is a backup of the database, whose own line is the last of `index`. Throws
/// ErrorCode::other_history if the archive may hold a row whose key cannot be found. Where only a
/// row of another history could have that key, it tells `options.on_notice` instead.
std::vector<ForgottenRows> trace_erasures(Index& index, Engine& source,
                                          const std::vector<OwedErasure>& owed,
                                          const ArchiveOptions& options);

}  // namespace wakedb::detail::archiving
