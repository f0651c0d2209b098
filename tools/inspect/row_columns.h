#pragma once

#include <wakedb/row.h>

#include <string>
#include <vector>

namespace wakedb::inspect {

/// Some or all of a table's top-level fields, as the columns of an export.
class RowColumns {
 public:
  /// Each of `lists` is names with commas between them. With none, it has every field that is not
  /// hidden. Throws ErrorCode::invalid_argument for a name that is unknown or hidden.
  RowColumns(const TableDef& table, const std::vector<std::string>& lists, Hide hide);

  const std::vector<const FieldDef*>& fields() const { return fields_; }

  // Each row must be of the same version of the table.
  std::string csv_header() const;
  /// Times are text here, which spreadsheets do not round.
  std::string csv(const Row& row) const;
  std::string json(const Row& row) const;

 private:
  std::vector<const FieldDef*> fields_;
  Hide hide_;
};

}  // namespace wakedb::inspect
