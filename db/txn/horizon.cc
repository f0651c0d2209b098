#include "txn/horizon.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "os/bytes.h"

namespace wakedb::detail {
namespace {

/// A table's id, and the revision through which it has expired.
using TableFloor = std::array<std::uint64_t, 2>;

}  // namespace

Horizon::Horizon(const StoreView& view)
    : Horizon(view.head().floor, view.find(key()).value_or(Entry()).data) {}

Horizon::Horizon(Revision floor, std::string_view setting) : floor_(floor) {
  for (; setting.size() >= sizeof(TableFloor); setting.remove_prefix(sizeof(TableFloor))) {
    const auto [table, revision] = from_bytes<TableFloor>(setting);
    set(static_cast<Space>(table), revision);
  }
}

std::string Horizon::setting() const {
  std::string value;
  for (const auto& [table, revision] : tables_) value += bytes_of(TableFloor{table, revision});
  return value;
}

Revision Horizon::expired_through(Space table) const {
  const auto found = tables_.find(table);
  return found != tables_.end() ? found->second : 0;
}

void Horizon::set(Space table, Revision expired_through) {
  tables_[table] = expired_through;
  last_expired_ = std::max(last_expired_, expired_through);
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
