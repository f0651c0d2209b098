#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sql/sqlite_api.h"

// SQLite's interface for virtual tables, as classes whose functions fail by throwing.
namespace wakedb::sql {

/// A condition of a query, such as `column >= value`.
struct Condition {
  bool operator==(const Condition&) const = default;
  bool is_equality() const { return op == SQLITE_INDEX_CONSTRAINT_EQ; }
  bool is_lower_bound() const {
    return op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE;
  }
  bool is_upper_bound() const {
    return op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE;
  }
  bool is_pattern() const {
    return op >= SQLITE_INDEX_CONSTRAINT_MATCH && op <= SQLITE_INDEX_CONSTRAINT_REGEXP;
  }

  int column = 0;
  unsigned char op = 0;
  /// It is an equality that stands for each value of an IN in turn.
  /// SQLite does not say so of the parts of `(a, b) IN (...)`.
  bool is_in = false;
  /// Its value is written in the query.
  bool is_constant = false;
};

/// How a table will be read. SQLite tests each condition again on each row, unless it is told to
/// omit that. So a cursor may give rows that do not meet them, and must only not leave out any that
/// do.
struct Plan {
  bool operator==(const Plan&) const = default;

  /// Those whose values the cursor is given, in this order.
  std::vector<Condition> conditions;
  /// The ordinal of the index to go by, if any.
  std::optional<std::size_t> index;
  bool reverse = false;
};

/// What SQLite asks of a table when it plans a query.
class PlanRequest {
 public:
  explicit PlanRequest(sqlite3_index_info& info) : info_(info) {}

  /// Whether the condition is =, <, <=, > or >= with a value that will be at hand. For a column
  /// that holds text, it must also compare by `collation`.
  bool is_comparison(int number, const char* collation) const;
  /// The numbers of all those on a column.
  std::vector<int> conditions_on(int column, const char* collation) const;
  Condition condition(int number) const;
  /// The value, if it is written in the query. Otherwise null.
  sqlite3_value* constant(int number) const;
  /// Whether there is one, of this type of SQLite's.
  bool has_constant(int number, int type) const;
  /// Has the cursor given that condition's value.
  void take(int number);

  sqlite3_index_info& info() const { return info_; }
  Plan plan;

 private:
  sqlite3_index_info& info_;
};

class Cursor {
 public:
  virtual ~Cursor() = default;

  /// Goes to the first row, also after an earlier search. These two return false at the end.
  virtual bool start(const Plan& plan, std::span<sqlite3_value*> values) = 0;
  virtual bool advance() = 0;
  virtual void give(int column, sqlite3_context* result) = 0;
};

class VirtualTable {
 public:
  virtual ~VirtualTable() = default;

  /// What stands between the brackets of CREATE TABLE. It must have a primary key.
  virtual std::string declaration() const = 0;
  /// False if the table cannot be read with only the conditions that are at hand.
  virtual bool make_plan(PlanRequest& request) const = 0;
  virtual std::unique_ptr<Cursor> open() const = 0;
};

/// Makes the table one that exists under `name` without being created.
void add_table(sqlite3* connection, const std::string& name, std::unique_ptr<VirtualTable> table);

/// Throws if the statement that is running has been interrupted. A cursor calls it now and then
/// while it searches, since SQLite itself looks only between rows.
void check_interruption(sqlite3* connection);

/// Throws Error unless `result` is SQLITE_OK.
void check_sqlite(sqlite3* connection, int result);

}  // namespace wakedb::sql
