#pragma once

#include <wakedb/row.h>

#include <optional>
#include <span>
#include <vector>

#include "sql/columns.h"
#include "sql/virtual_table.h"

// The values that a query compares columns with, as values of their fields.
namespace wakedb::sql {

/// The type of SQLite's that the column's values have.
int natural_type(const Column& column);

/// Empty if SQLite would first convert one side, so that only its own comparison can tell.
std::optional<Value> as_field_value(const Column& column, sqlite3_value* given);

/// Whether the field can hold the value. An enum's name becomes its number.
bool fit_to_field(const Column& column, Value& value);

/// Throws ErrorCode::invalid_argument if SQLite's answer would not be the one that is surely meant.
void refuse_misleading_comparison(const Column& column, sqlite3_value* given);

/// Has the cursor given every simple comparison, for a RowTests. `columns` begin with number 1.
void take_tests(PlanRequest& request, std::span<const Column> columns);

/// Refuses an IN that compares a text column with numbers. For a virtual table, SQLite tests that
/// without converting the text, and so would miss '03' among 3 and 4. Each cursor has its own.
class InGuard {
 public:
  InGuard(sqlite3* connection, std::span<const Column> columns)
      : connection_(connection), columns_(columns) {}

  /// Throws ErrorCode::invalid_argument.
  void check(const Plan& plan, std::span<sqlite3_value*> values);

 private:
  sqlite3* connection_;
  std::span<const Column> columns_;
  bool is_known_to_join_ = false;
};

/// Passes over rows before SQLite sees them, which takes much less time than handing them over.
class RowTests {
 public:
  RowTests() = default;
  RowTests(std::span<const Column> columns, const Plan& plan, std::span<sqlite3_value*> values);

  /// False only if a condition surely fails.
  bool may_match(const Row& row) const;

 private:
  struct Test {
    const Column* column;
    Condition condition;
    Value value;
  };

  std::vector<Test> tests_;
};

}  // namespace wakedb::sql
