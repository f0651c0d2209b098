#include "txn/unused_spaces.h"

#include <vector>

#include "log/record.h"
#include "txn/horizon.h"

namespace wakedb::detail {
namespace {

const format::SchemaChange& schema_change_in(const StoreView& view) {
  const auto record = view.find(revision_key(spaces::schemas, view.head().schema_revision));
  if (!record) report_damaged_tables("the tables are damaged: their schema is missing");
  return *record_in(record->data).schema_change();
}

/// The first space from `from` up to `to` that has any entry.
std::optional<Space> first_occupied(const CheckpointReader& tables, Space from, Space to) {
  const KeyRange range{make_key(from), make_key(to)};
  const CheckpointCursor first(tables, range, Direction::forward);
  return first.valid() ? std::optional(space_of(first.key())) : std::nullopt;
}

/// For each space that has been claimed.
std::vector<bool> spaces_in_use(const StoreView& view) {
  const format::SchemaChange& change = schema_change_in(view);
  std::vector<bool> in_use(change.next_id());
  for (const format::TableIds* table : *change.tables()) {
    in_use.at(table->id()) = true;
    for (const Space index : *table->index_ids()) in_use.at(index) = true;
  }
  if (change.dropped() == nullptr) return in_use;
  const Horizon horizon(view);
  for (const format::DroppedTable* table : *change.dropped()) {
    in_use.at(table->id()) = !horizon.has_let_go(table->id(), table->revision());
  }
  return in_use;
}

}  // namespace

Space first_unclaimed_space(const StoreView& view) { return schema_change_in(view).next_id(); }

std::optional<Space> find_dropped_space(const Checkpoint& checkpoint) {
  const auto tables = std::make_shared<const CheckpointReader>(checkpoint);
  if (!tables->head().started()) return std::nullopt;
  const std::vector<bool> in_use =
      spaces_in_use({tables, std::make_shared<const Overlay>(), tables->head().end});
  for (Space space = spaces::first_table; space < static_cast<Space>(in_use.size()); ++space) {
    if (in_use[space]) continue;
    for (const Space part : {space, spaces::tombstones_of(space)}) {
      if (first_occupied(*tables, part, static_cast<Space>(part + 1))) return part;
    }
  }
  return std::nullopt;
}

std::optional<Space> find_unclaimed_space(const Checkpoint& checkpoint, Space unclaimed) {
  return first_occupied(CheckpointReader(checkpoint), unclaimed, spaces::tombstones_of(0));
}

}  // namespace wakedb::detail
