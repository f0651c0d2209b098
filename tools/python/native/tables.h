#pragma once

#include <wakedb/wakedb_c.h>

#include <vector>

#include "arguments.h"
#include "rows.h"

/// Tables, keys and rows as the C API has them.
namespace wakedb::python {

const wakedb_table* find_table(Argument reader, Argument name);

/// None if `row` is null.
Object dict_of(const wakedb_row* row);
Object key_of(const wakedb_row& row);

/// A primary key, from its only part or a tuple of them.
class PrimaryKey {
 public:
  PrimaryKey(const wakedb_table* table, Argument key);

  const wakedb_value* data() const { return parts_.data(); }
  std::size_t size() const { return parts_.size(); }

 private:
  KeyValues values_;
  std::vector<wakedb_value> parts_;
};

Object event_object(const wakedb_event& event);

}  // namespace wakedb::python
