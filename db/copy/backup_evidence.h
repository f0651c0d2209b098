#pragma once

#include "verify/held_database.h"
#include "verify/log_map.h"

namespace wakedb::detail {

/// What a backup can vouch for, given the log that a database still has. A backup's row is the
/// present one only if that log shows everything that has happened since the backup.
struct BackupEvidence {
  /// Throws ErrorCode::other_history if the log shows that it is no earlier state of the database.
  BackupEvidence(HeldDatabase& backup, const Location& database, Segments& log, const LogMap& map);

  bool knows_rows = false;
  /// Each copy of a history has bookkeeping of its own, so this also takes the same frames.
  bool knows_bookkeeping = false;
};

}  // namespace wakedb::detail
