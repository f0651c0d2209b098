#pragma once

#include <map>

#include "migrate/create.h"
#include "verify/held_database.h"

namespace wakedb::detail {

/// The start of a replay whose source no longer has all that its transactions did.
struct CopiedBase {
  Revision revision = 0;
  /// Where the source's log goes on from there.
  Place next = 0;
  /// The rows with changes in the copy that a later revision of the source has erased.
  std::map<Link, bool> erased_later;
};

/// Throws ErrorCode::trimmed if a table's short history does not reach back to `last`.
void check_tables_reach(const HeldDatabase& source, Revision last);

/// Starts `made` with the source's log up to the last revision that has lost anything, or up to
/// `last` if that comes first. The tables of that time are found by undoing all later changes.
/// A table whose short history does not reach that far is left empty.
CopiedBase copy_base(HeldDatabase& source, NewDatabase& made, Revision last,
                     const Options& options);

}  // namespace wakedb::detail
