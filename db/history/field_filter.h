#pragma once

#include <wakedb/change.h>

#include <span>
#include <string>
#include <vector>

namespace wakedb::detail {

/// Tells the changes that touch some fields, under any of the names that those have had.
class FieldFilter {
 public:
  /// A name may be a path such as "limits.cpu". Throws ErrorCode::invalid_argument for one that
  /// none of the tables has. With no names, it admits every change.
  FieldFilter(const std::vector<std::string>& names, std::span<const TableDef* const> tables);

  /// An insert or a delete touches each field in which its row has a value.
  bool admits(const Change& change) const;

 private:
  struct Wanted {
    const TableDef* table;
    FieldPath path;
  };

  std::vector<Wanted> wanted_;
};

}  // namespace wakedb::detail
