#pragma once

#include <wakedb/database.h>

#include <optional>
#include <string_view>

#include "commands.h"

namespace wakedb::cli {

inline constexpr Parameter at_option{
    .name = "--at", .value = "REV", .help = "As it was at this revision or RFC 3339 time"};

/// The TABLE operand, now or as of --at.
class TableView {
 public:
  TableView(const Database& database, const Arguments& arguments);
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

}  // namespace wakedb::cli
