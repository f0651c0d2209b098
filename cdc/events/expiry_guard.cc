#include "events/expiry_guard.h"

#include <fmt/format.h>
#include <wakedb/detail/ignored_tables.h>

#include <algorithm>

namespace wakedb::detail {

void ExpiryGuard::excuse(const Reader& now, std::string_view ignored) {
  const Schema schema = now.schema();
  for (const TableDef* table : schema.tables_in_history()) {
    const Revision floor = now.floor(table->name);
    if (floor > now.floor() && !ignores_table(ignored, *table)) excused_[table->name] = floor;
  }
}

void ExpiryGuard::excuse_unreached(const Reader& now, Revision after) {
  for (auto& [table, through] : excused_) {
    if (after <= through) through = now.floor(table);
  }
}

bool ExpiryGuard::may_have_lost(const EventPlan& plan, Revision to) const {
  return std::ranges::any_of(plan.schema().tables(), [&](const TableDef& table) {
    return table.history && plan.wants(table) && to > excused_through(table);
  });
}

std::optional<Error> ExpiryGuard::find_loss(const Reader& now, const EventPlan& plan,
                                            Revision after, Revision to) const {
  for (const TableDef& table : plan.schema().tables()) {
    if (!plan.wants(table)) continue;
    const Revision floor = now.floor(table.name);
    const Revision start = std::max(after, excused_through(table));
    if (std::min(floor, to) <= start) continue;
    return Error(ErrorCode::trimmed,
                 fmt::format("the events of table \"{}\" after revision {} are gone: its short "
                             "history has expired through revision {}",
                             table.name, start, floor),
                 floor);
  }
  return std::nullopt;
}

Revision ExpiryGuard::excused_through(const TableDef& table) const {
  for (const auto& [name, through] : excused_) {
    if (table.is_called(name)) return through;
  }
  return 0;
}

}  // namespace wakedb::detail
