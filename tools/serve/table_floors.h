#pragma once

#include <wakedb/snapshot.h>

#include <string>
#include <vector>

namespace wakedb::serve {

/// How far back the changes of some tables reach.
class TableFloors {
 public:
  /// No names stand for all tables. Throws ErrorCode::invalid_argument for an unknown one.
  explicit TableFloors(const Snapshot& now, const std::vector<std::string>& tables = {});

  Revision lowest() const { return floors_.front().floor; }
  /// Nothing after this revision has expired.
  Revision highest() const { return floors_.back().floor; }

  /// Throw ErrorCode::trimmed unless all of the tables, or at least one, reach back to `after`.
  void require_all(Revision after) const { require(floors_.back(), after); }
  void require_any(Revision after) const { require(floors_.front(), after); }

  /// `[{"table","floor"}]`, for those whose floor is above the log's.
  std::string json() const;

 private:
  struct Entry {
    Revision floor = 0;
    std::string table;

    auto operator<=>(const Entry&) const = default;
  };

  static void require(const Entry& entry, Revision after);

  Revision log_floor_;
  std::vector<Entry> floors_;  // From the lowest up. A schema has at least one table.
};

}  // namespace wakedb::serve
