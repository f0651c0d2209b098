#pragma once

#include <wakedb/row.h>

#include <span>
#include <vector>

#include "interpreter.h"

/// Rows as dicts. The fields that appear, and the rules for unions, defaults and copied fields, are
/// those of a row's JSON.
namespace wakedb::python {

/// Each field that `hide` covers holds wakedb.HIDDEN, whether or not the row has a value for it.
Object dict_of(const Row& row, Hide hide = Hide::nothing);
/// The primary key: its only part, or a tuple of them.
Object key_of(const Row& row);

struct EncodedRow {
  RowBuffer buffer;
  /// Some field held wakedb.HIDDEN: see Row::redacted.
  bool redacted = false;
};

/// Throws an Error that names the field. The caller must still verify the row, as a put does.
EncodedRow row_from_dict(const TableDef& table, PyObject* dict);

/// Values for the leading fields of a key. It keeps alive all that they view.
class KeyValues {
 public:
  KeyValues(const TableDef& table, std::span<const FieldPath> fields)
      : table_(table), fields_(fields) {}

  /// Adds each part of a tuple or a list, and anything else as one part.
  void add_all(PyObject* parts);
  /// The value as it would be in the field after those that were added.
  Value next(PyObject* part);
  std::span<const Value> values() const { return values_; }

 private:
  const TableDef& table_;
  std::span<const FieldPath> fields_;
  std::vector<Value> values_;
  std::vector<Object> viewed_;
};

}  // namespace wakedb::python
