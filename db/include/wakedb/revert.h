#pragma once

#include <wakedb/database.h>

#include <optional>
#include <string>
#include <vector>

namespace wakedb {

/// Which transactions to undo, and how. One is chosen if it fits every member that is given, and a
/// list admits each of its values. At least one of `revisions`, `after`, `actors` and `types` is
/// needed.
struct RevertOptions {
  std::vector<Revision> revisions = {};
  /// By default, the floor and the present.
  std::optional<RevisionOrTime> after = {};
  std::optional<RevisionOrTime> to = {};
  std::vector<std::string> actors = {};
  std::vector<std::string> types = {};
  /// Only their changes to these tables are undone.
  std::vector<std::string> tables = {};

  /// Leaves what is in conflict as it is, and undoes the rest. A chosen change that was erased or
  /// has expired then counts as a conflict, where it would otherwise be an error.
  bool skip_conflicts = false;
  /// Only works out the result, conflicts included. It needs no handle that can write.
  bool dry_run = false;
};

/// Something that cannot be undone without losing later work. It holds no value but the row's key.
struct RevertConflict {
  std::string table;
  /// As key_to_json() gives it. It is empty if the change was erased or has expired.
  std::string key;
  /// A path such as "limits.cpu". It is empty if the conflict is over the whole row.
  std::string field;
  /// The chosen transaction.
  Revision revision = 0;
  /// The last transaction that has changed the same, or the row that now has a unique value.
  Revision changed_at = 0;
  /// All that as a sentence.
  std::string message;
};

struct Reverted {
  /// Of the new transaction. Empty after a dry run, or if nothing was left to undo.
  std::optional<Revision> revision;
  /// The chosen transactions of which something was undone, in order.
  std::vector<Revision> reverts;
  /// What it changed, or would change.
  Diff changes{{}};
  std::vector<RevertConflict> conflicts;
};

/// Undoes the chosen transactions field by field, in one new transaction that `info` describes.
/// Later changes to other fields stay. It reads the log from the first of them on, and stops other
/// writers only for the last of that and for the write itself.
///
///     wakedb::revert(db, {.type = app::Undo, .actor = "ana"}, {.actors = {"rollout"}});
///
/// If a field has been changed again since, nothing is written and it throws ErrorCode::conflict.
/// A dry run lists every such field. It throws ErrorCode::not_found if no transaction fits, and
/// ErrorCode::trimmed if a change that may be chosen was trimmed, was erased or has expired.
Reverted revert(const Database& database, const TxnInfo& info, const RevertOptions& options);

namespace detail {

/// The same, except that where conflicts keep it from writing, it returns them as a dry run would.
Reverted try_revert(const Database& database, const TxnInfo& info, const RevertOptions& options);

}  // namespace detail

}  // namespace wakedb
