#include "txn/fold.h"

#include <algorithm>

#include "log/record.h"

namespace wakedb::detail {
namespace {

/// Erases the spaces of indexes that the schema no longer has.
void clear_dropped_indexes(const StoreView& view, CheckpointWriter& writer) {
  const Revision schema_revision = view.head().schema_revision;
  if (schema_revision == view.checkpoint->head().schema_revision) return;
  const auto record = view.find(revision_key(spaces::schemas, schema_revision));
  const format::SchemaChange& change = *record_in(record->data).schema_change();
  std::vector<bool> in_use(change.next_id());
  for (const format::TableIds* table : *change.tables()) {
    in_use.at(table->id()) = true;
    for (const Space index : *table->index_ids()) in_use.at(index) = true;
  }
  for (Space space = spaces::first_table; space < change.next_id(); ++space) {
    if (!in_use[space]) writer.clear(space);
  }
}

/// Erases the tombstones and marks that only trimmed history had any use for.
void clear_below_floor(const StoreView& view, CheckpointWriter& writer) {
  const Head head = view.head();
  if (head.floor == view.checkpoint->head().floor) return;
  KeyRange tombstones = KeyRange::everything();
  tombstones.low = make_key(spaces::tombstones_of(0));
  for (StoreCursor cursor(view, tombstones); cursor.valid(); cursor.advance()) {
    if (cursor.entry().modified <= head.floor) writer.erase(cursor.key());
  }
  for (StoreCursor cursor(view, KeyRange::starting_with(spaces::marks));
       cursor.valid() && from_bytes<Place>(cursor.entry().data) < head.floor_place;
       cursor.advance()) {
    writer.erase(cursor.key());
  }
}

void write_overlay(const StoreView& view, CheckpointWriter& writer) {
  const Place folded = view.checkpoint->head().end;
  const KeyRange everything = KeyRange::everything();
  for (LayerCursor cursor(layers_of(*view.overlay, view.place), everything, Direction::forward);
       cursor.valid(); cursor.advance()) {
    const Version& version = cursor.version();
    if (version.stamp <= folded) continue;
    if (version.erased) {
      writer.erase(cursor.key());
    } else {
      writer.put(cursor.key(), version.entry);
    }
  }
}

}  // namespace

std::vector<Place> plan_fold(const StoreView& view, std::uint64_t table_bytes,
                             const FoldLimits& limits) {
  std::vector<Place> stops = {view.place};
  if (table_bytes <= limits.small_table_bytes) return stops;
  for (const auto& generation : view.overlay->generations) {
    if (generation->begin >= view.place) continue;
    stops.push_back(generation->end);
    stops.insert(stops.end(), generation->steps.begin(), generation->steps.end());
  }
  std::erase_if(
      stops, [&](Place stop) { return stop <= view.checkpoint->head().end && stop != view.place; });
  std::ranges::sort(stops);
  stops.erase(std::unique(stops.begin(), stops.end()), stops.end());
  return stops;
}

void write_fold(const StoreView& view, CheckpointWriter& writer) {
  write_overlay(view, writer);
  clear_dropped_indexes(view, writer);
  clear_below_floor(view, writer);
}

}  // namespace wakedb::detail
