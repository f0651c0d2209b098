#include "serve/table_floors.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "program/json_string.h"

namespace wakedb::serve {

TableFloors::TableFloors(const Snapshot& now, const std::vector<std::string>& tables)
    : log_floor_(now.floor()) {
  std::set<std::string> names(tables.begin(), tables.end());
  if (names.empty()) {
    const Schema schema = now.schema();
    for (const TableDef* table : schema.tables_in_history()) names.insert(table->name);
  }
  for (const std::string& name : names) floors_.push_back({now.floor(name), name});
  std::ranges::sort(floors_);
}

void TableFloors::require(const Entry& entry, Revision after) {
  if (after >= entry.floor) return;
  throw Error(ErrorCode::trimmed,
              fmt::format("the changes to table \"{}\" after revision {} are gone: its history "
                          "has expired or was trimmed through revision {}",
                          entry.table, after, entry.floor),
              entry.floor);
}

std::string TableFloors::json() const {
  std::string items;
  for (const Entry& entry : floors_) {
    if (entry.floor == log_floor_) continue;
    items += fmt::format(R"({}{{"table":{},"floor":{}}})", items.empty() ? "" : ",",
                         program::json_string(entry.table), entry.floor);
  }
  return '[' + items + ']';
}

}  // namespace wakedb::serve
