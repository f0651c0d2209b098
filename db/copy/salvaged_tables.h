#pragma once

#include <wakedb/admin.h>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "copy/tables_copy.h"
#include "verify/log_map.h"

namespace wakedb::detail {

/// Fills an empty tables' file with the state at the end of a log that has gaps, or has lost
/// changes to expiry or erasure.
///
/// A change holds the whole row, so a key that the log has changed since its last gap is as the
/// log left it. Any other key is as the old tables have it, or a backup that the log reaches back
/// to. Indexes and marks are worked out anew.
class SalvagedTables {
 public:
  /// An older copy, whose rows are certain unless the log has changed them.
  struct Backup {
    const State* state = nullptr;
    bool knows_bookkeeping = false;
  };

  /// All must outlive it.
  SalvagedTables(const Location& location, Segments& log, const LogMap& map,
                 const Checkpoint& tables, Backup backup);

  /// The first step. The old file must not change meanwhile.
  void take_old_tables();
  /// The second. Returns what could not be saved. Throws ErrorCode::damaged if a schema is lost.
  std::vector<Loss> complete(Meter& meter);

 private:
  void take_old_entry(std::string_view key, const Entry& entry);
  /// Whether the log has the changes that a table, or its tombstones, had at that revision.
  /// See Horizon::has_let_go().
  bool has_let_go(const StoredTable& table) const;
  bool is_logged(Space space, Revision revision) const;
  /// Once the old head and schemas are known.
  void settle_head();
  void note_schema(std::string_view record);
  const std::string& schema_record(Revision revision) const;
  bool hides_changes(const LogMap::Gap& gap) const;

  void take_backup_bookkeeping();
  void take_log(Meter& meter);
  void take_changes(const Frame& frame, bool is_unfolded);
  void take_bookkeeping(std::string_view bookkeeping);
  void build_indexes();
  void put_index_entries(const StoredTable& table, const Row& row);
  void drop_rows_that_break(const StoredTable& table, const IndexDef& unique);
  /// Whether the log has all that happened to a table since the backup.
  bool backup_knows(Space table) const;
  void take_backup_rows();
  bool breaks_unique_index(const CheckpointReader& saved, const StoredTable& table, const Row& row);
  void list_lost_rows();
  void list_lost_transactions();
  void drop_needless_tombstones();

  const Location& location_;
  Segments& log_;
  const LogMap& map_;
  const Checkpoint& tables_;
  const Backup backup_;
  BulkWriter writer_;

  /// The log has every change from this revision on.
  const Revision first_logged_;
  /// Tables from this space on were added after that, so the log has all their rows.
  Space first_logged_space_;
  std::optional<Head> old_head_;
  Head head_;
  std::map<Revision, std::string> schemas_;
  std::unique_ptr<const Catalog> catalog_;
  /// The old tables lack changes that the backup has, so it takes their place.
  bool prefers_backup_ = false;

  /// Versions that the backup may have, of rows that were deleted and erased since.
  std::set<Link> erased_versions_;

  std::vector<KeyRange> doubts_;
  bool doubts_bookkeeping_ = false;
  std::vector<Loss> losses_;
  IndexEntries index_entries_;
  std::string key_;
};

}  // namespace wakedb::detail
