#pragma once

#include <wakedb/database.h>

#include <deque>
#include <string>
#include <vector>

#include "commands.h"

namespace wakedb::cli {

// The parameters that several commands share, and what they mean.

inline constexpr Parameter database_operand{.name = "DB", .help = "The database's directory"};
inline constexpr Parameter table_operand{.name = "TABLE", .help = "A table's stored name"};
inline constexpr Parameter key_operand{
    .name = "KEY", .help = "Each part of the primary key", .repeated = true};
inline constexpr Parameter reveal_flag{.name = "--reveal", .help = "Show secret fields too"};

Database open_to_read(const Arguments& arguments);
/// For writing beside other programs: it takes on the durability of those that are running.
Database open_to_manage(const Arguments& arguments);

/// The value of an option, or nothing if it was not given. It views `arguments`.
std::string_view text_or_empty(const Arguments& arguments, std::string_view name);

Hide hidden_fields(const Arguments& arguments);

/// The KEY operands as a key of `table`. It views `arguments`.
class KeyArgument {
 public:
  /// Throws UsageError for a wrong number of parts, and Error for one that does not fit its field.
  KeyArgument(const Arguments& arguments, const TableDef& table,
              std::string_view name = key_operand.name);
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

}  // namespace wakedb::cli
