#pragma once

#include <wakedb/row.h>

#include <set>
#include <string>

#include "sql/sqlite_api.h"

namespace wakedb::sql {

/// Names in SQL ignore case, and those of a schema do not. A name that is taken gets ":1" after it.
class SqlNames {
 public:
  std::string claim(const std::string& wanted);

 private:
  std::set<std::string> taken_;
};

/// How a top-level field of a row appears in SQL.
class Column {
 public:
  enum class Form {
    integer,
    /// An integer, or text if it is too large for one.
    unsigned_integer,
    real,
    text,
    /// An enum's value, as text.
    name,
    blob,
    json,
  };

  /// The field must outlive it.
  Column(const FieldDef& field, std::string name, Hide hide);

  const FieldPath& path() const { return path_; }
  const FieldDef& field() const { return path_.leaf(); }
  const std::string& name() const { return path_.name; }
  Form form() const { return form_; }
  /// It is NULL in every row, and `*` leaves it out, so that an import of the result clears no
  /// secret.
  bool is_hidden() const { return is_hidden_; }
  /// What its text is compared by. Null if it never holds any.
  const char* collation() const;
  std::string declaration() const;

  /// `row` must be of the field's own table. `scratch` saves an allocation.
  void give(const Row& row, sqlite3_context* result, std::string& scratch) const;

 private:
  void give_real(double number, sqlite3_context* result) const;

  FieldPath path_;
  Form form_;
  Hide hide_;
  bool is_hidden_;
};

}  // namespace wakedb::sql
