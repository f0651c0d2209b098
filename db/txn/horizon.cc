#include "txn/horizon.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "os/bytes.h"
#include "txn/engine.h"

namespace wakedb::detail {
namespace {

/// A table's id, the revision through which it has expired, and Horizon::last_lost().
using TableFloor = std::array<std::uint64_t, 3>;

Revision revision_for(Space table, const std::map<Space, Revision>& revisions) {
  const auto found = revisions.find(table);
  return found != revisions.end() ? found->second : 0;
}

}  // namespace

Horizon::Horizon(const StoreView& view)
    : Horizon(view.head().floor, view.find(key()).value_or(Entry()).data) {}

Horizon::Horizon(const State& state) : Horizon(state.view) {
  if (!state.overdue) return;
  raise_floor(state.overdue->floor());
  raise_tables(*state.overdue);
}

Horizon::Horizon(Revision floor, std::string_view setting) : floor_(floor) {
  for (; setting.size() >= sizeof(TableFloor); setting.remove_prefix(sizeof(TableFloor))) {
    const auto [table, through, last] = from_bytes<TableFloor>(setting);
    raise(static_cast<Space>(table), through, last);
  }
}

std::string Horizon::setting() const {
  std::string value;
  for (const auto& [table, through] : tables_) {
    value += bytes_of(TableFloor{table, through, last_lost(table)});
  }
  return value;
}

Revision Horizon::expired_through(Space table) const { return revision_for(table, tables_); }

Revision Horizon::last_lost(Space table) const { return revision_for(table, last_lost_); }

void Horizon::raise(Space table, Revision expired_through, Revision last_lost) {
  if (expired_through <= this->expired_through(table)) return;
  tables_[table] = expired_through;
  last_lost_[table] = std::max(last_lost_[table], std::min(last_lost, expired_through));
  last_expired_ = std::max(last_expired_, expired_through);
}

void Horizon::raise_tables(const Horizon& other, Revision limit) {
  for (const auto& [table, through] : other.tables_) {
    raise(table, std::min(through, limit), other.last_lost(table));
  }
}

void report_expired(std::string_view table, Revision revision, Revision floor) {
  throw Error(
      ErrorCode::trimmed,
      fmt::format("table \"{}\" keeps a short history, which no longer reaches revision {}: "
                  "its floor is {}",
                  table, revision, floor),
      floor);
}

std::map<Link, bool> erased_rows(const StoreView& view, Revision after) {
  std::map<Link, bool> rows;
  for (StoreCursor erasures(view,
                            {revision_key(spaces::erasures, after + 1), make_key(spaces::leaps)});
       erasures.valid(); erasures.advance()) {
    for (std::string_view rest = erasures.entry().data; rest.size() >= sizeof(format::ErasedRow);
         rest.remove_prefix(sizeof(format::ErasedRow))) {
      const auto row = from_bytes<format::ErasedRow>(rest);
      rows[{row.revision(), row.ordinal()}] = row.keeps_image() != 0;
    }
  }
  return rows;
}

Revision last_erasure(const StoreView& view) {
  const StoreCursor last(view, KeyRange::starting_with(spaces::erasures), Direction::backward);
  return last.valid() ? revision_in(last.key()) : 0;
}

std::string_view erasure_entry(const format::Record& record) {
  return {reinterpret_cast<const char*>(record.erasure()->Data()),
          record.erasure()->size() * sizeof(format::ErasedRow)};
}

Scrubbed Scrubbed::stored_in(const StoreView& view) {
  return from_bytes<Scrubbed>(view.find(key()).value_or(Entry()).data);
}

Scrubbed Scrubbed::due_in(const StoreView& view) {
  const Horizon horizon(view);
  Scrubbed due{last_erasure(view), horizon.floor()};
  for (const auto& [table, revision] : horizon.tables()) due.expired += revision;
  return due;
}

}  // namespace wakedb::detail
