#pragma once

#include <wakedb/snapshot.h>

#include <optional>
#include <span>
#include <vector>

#include "sql/columns.h"
#include "sql/virtual_table.h"

namespace wakedb::sql {

/// The number of the hidden column that takes the argument of `devices(1200)`. The fields follow
/// it.
inline constexpr int as_of_column = 0;

/// Turns a query's conditions on a table into a scan by its primary key or one of its indexes.
class RowPlanner {
 public:
  /// Both must outlive it.
  RowPlanner(const TableDef& table, std::span<const Column> columns, Hide hide);

  void choose(PlanRequest& request) const;

  /// Empty if no row can meet the conditions. Throws ErrorCode::invalid_argument for a comparison
  /// that SQLite would get wrong.
  std::optional<Scan> scan(const Snapshot& snapshot, const Plan& plan,
                           std::span<sqlite3_value*> values) const;

 private:
  /// The primary key or an index, as far as its leading fields are columns that a scan can bound.
  struct Order {
    std::optional<std::size_t> index;
    std::vector<int> columns;
    /// Those are all of its fields, and no two rows share them.
    bool is_unique = false;
  };
  struct Candidate;

  const Column& column(int number) const { return columns_[static_cast<std::size_t>(number) - 1]; }
  void add_order(std::optional<std::size_t> index, const std::vector<FieldPath>& fields,
                 bool unique);
  const Order& order_of(const Plan& plan) const;
  Candidate weigh(const Order& order, const PlanRequest& request) const;
  bool gives_wanted_order(const Order& order, std::size_t constant_parts,
                          const sqlite3_index_info& info) const;

  const TableDef& table_;
  std::span<const Column> columns_;
  std::vector<Order> orders_;
};

}  // namespace wakedb::sql
