#pragma once

#include <wakedb/database.h>

#include <optional>
#include <string_view>

namespace wakedb::inspect {

/// A table, now or as of a revision.
class TableView {
 public:
  TableView(const Database& database, std::string_view table, std::optional<Revision> at);

  const Snapshot& snapshot() const { return snapshot_; }
  /// Whether the snapshot's schema has the table.
  bool existed() const { return past_ != nullptr; }
  /// The table as it was then, or else as it is now.
  const TableDef& definition() const { return existed() ? *past_ : *present_; }
  const TableDef& present() const { return *present_; }
  /// The index that had this name then, or else the one that has it now. Throws if neither exists.
  const IndexDef& index(std::string_view name) const;

 private:
  // It is read before the snapshot, so that it is newer only if the snapshot is of the past.
  Schema present_schema_;
  const TableDef* present_;
  Snapshot snapshot_;
  const TableDef* past_;
};

}  // namespace wakedb::inspect
