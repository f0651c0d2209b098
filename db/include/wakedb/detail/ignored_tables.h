#pragma once

#include <wakedb/schema.h>

#include <algorithm>
#include <string>
#include <string_view>

// A consumer's note that names the tables with a short history whose changes it does not need, so
// that their expiry does not wait for it. Each name has a line of its own.
namespace wakedb::detail {

inline constexpr std::string_view ignored_tables_note = "wakedb/ignores";

inline void add_ignored_table(std::string& note, std::string_view table) {
  note.append(table) += '\n';
}

inline bool ignores_table(std::string_view note, const TableDef& table) {
  while (!note.empty()) {
    const std::string_view name = note.substr(0, note.find('\n'));
    if (table.is_called(name)) return true;
    note.remove_prefix(std::min(note.size(), name.size() + 1));
  }
  return false;
}

}  // namespace wakedb::detail
