#pragma once

#include <string>
#include <string_view>

// A consumer's note that names the tables with a short history whose changes it does not need, so
// that their expiry does not wait for it. Each name has a line of its own.
namespace wakedb::detail {

inline constexpr std::string_view ignored_tables_note = "wakedb/ignores";

inline void add_ignored_table(std::string& note, std::string_view table) {
  note.append(table) += '\n';
}

inline bool ignores_table(std::string_view note, std::string_view table) {
  std::string line = "\n";
  add_ignored_table(line, table);
  return note.starts_with(std::string_view(line).substr(1)) ||
         note.find(line) != std::string_view::npos;
}

}  // namespace wakedb::detail
