#pragma once

#include <wakedb/row.h>
#include <wakedb/schema.h>

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "program/arguments.h"

namespace wakedb::inspect {

/// The values of the parameter `name` as a key of `table`. It views `arguments`.
class KeyArgument {
 public:
  /// Throws UsageError for a wrong number of parts, and Error for one that does not fit its field.
  KeyArgument(const program::Arguments& arguments, const TableDef& table, std::string_view name);
  KeyArgument(const KeyArgument&) = delete;
  KeyArgument& operator=(const KeyArgument&) = delete;

  const std::vector<Value>& values() const { return values_; }
  /// The parts as they were typed, joined by '/'.
  const std::string& text() const { return text_; }

 private:
  std::deque<std::string> storage_;
  std::vector<Value> values_;
  std::string text_;
};

/// "project, id"
std::string field_names(const std::vector<FieldPath>& fields);

}  // namespace wakedb::inspect
