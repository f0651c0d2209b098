#include "txn/fold.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "log/record.h"
#include "os/attempt.h"
#include "os/bytes.h"
#include "txn/horizon.h"
#include "txn/sound_frames.h"

namespace wakedb::detail {
namespace {

/// Erases the tombstones that only history which has gone had any use for.
void clear_tombstones(const StoreView& view, CheckpointWriter& writer) {
  const Head& folded = view.checkpoint->head();
  const Horizon horizon(view);
  std::map<Link, bool> erased = erased_rows(view, folded.revision);
  std::vector<KeyRange> ranges;
  if (horizon.floor() != folded.floor || !erased.empty()) {
    ranges.push_back({make_key(spaces::tombstones_of(0)), KeyRange::everything().high});
  } else {
    for (const auto& [table, floor] : horizon.tables()) {
      ranges.push_back(KeyRange::starting_with(spaces::tombstones_of(table)));
    }
  }
  const NeedlessTombstones needless(horizon, std::move(erased));
  for (const KeyRange& range : ranges) {
    for (StoreCursor cursor(view, range); cursor.valid(); cursor.advance()) {
      if (needless.has(cursor.key(), cursor.entry())) writer.erase(cursor.key());
    }
  }
}

/// Erases the marks of log that is trimmed or packed.
void clear_marks(const StoreView& view, Place packed, CheckpointWriter& writer) {
  const Place needed_from = std::max(view.head().floor_place, packed);
  if (needed_from == 0) return;
  for (StoreCursor cursor(view, KeyRange::starting_with(spaces::marks));
       cursor.valid() && from_bytes<Place>(cursor.entry().data) < needed_from; cursor.advance()) {
    writer.erase(cursor.key());
  }
}

/// With a mark of its own, the floor's record is found without reading what was trimmed before it.
void mark_floor(Segments& segments, const StoreView& view, CheckpointWriter& writer) {
  const Revision floor = view.head().floor;
  if (floor == view.checkpoint->head().floor) return;
  std::optional<Place> place;
  // Damage there must not stop the fold.
  attempt([&] {
    if (!segments.containing(view.head().floor_place)->pack)
      place = find_floor_record(segments, view);
  });
  if (place) writer.put(revision_key(spaces::marks, floor), {bytes_of(*place)});
}

/// Keys are taken to be spread evenly: each has a page to itself until there are more than pages.
std::uint64_t keys_a_step(std::uint64_t keys, std::uint64_t table_bytes, std::uint64_t step_bytes) {
  constexpr std::uint64_t page_bytes = 4096;
  const std::uint64_t steps = std::min(keys * page_bytes, table_bytes) / step_bytes + 1;
  return keys / steps + 1;
}

}  // namespace

std::uint64_t fold_step_bytes(std::uint64_t max_unfolded_bytes) {
  return std::clamp<std::uint64_t>(max_unfolded_bytes / 4, 16 << 10, 4 << 20);
}

void fold_up_to(Place place, const std::shared_ptr<const Overlay>& overlay, Segments& segments,
                const Checkpoint& checkpoint, std::uint64_t step_bytes,
                const std::function<void(std::uint32_t)>& progress) {
  // No reader of the checkpoint is kept, so that each step can reuse the pages that others freed.
  const Place folded = CheckpointReader(checkpoint).head().end;
  const Place reached = CheckpointReader(checkpoint).reach();
  const std::uint64_t all_keys = overlay->keys_before(place);
  const std::uint64_t most_keys = keys_a_step(all_keys, checkpoint.live_bytes(), step_bytes);

  std::optional<CheckpointWriter> writer(std::in_place, checkpoint);
  writer->set_reach(place);
  std::uint64_t written = 0;
  std::uint64_t committed = 0;
  KeyRange after_head = KeyRange::everything();
  after_head.low = make_key(spaces::schemas);
  for (LayerCursor cursor(layers_of(*overlay, place), after_head, Direction::forward);
       cursor.valid(); cursor.advance()) {
    const Version& version = cursor.version();
    if (version.stamp <= folded) continue;
    if (written - committed >= most_keys || writer->bytes_put() >= step_bytes) {
      writer->commit();
      committed = written;
      if (progress) progress(static_cast<std::uint32_t>(100 * committed / all_keys));
      writer.emplace(checkpoint);
    }
    ++written;
    if (version.erased) {
      writer->erase(cursor.key());
    } else if (version.stamp > reached || !writer->holds(cursor.key(), version.entry)) {
      // A fold that keeps failing must not take more room each time for what it has done already.
      writer->put(cursor.key(), version.entry);
    }
  }

  const StoreView view{std::make_shared<const CheckpointReader>(checkpoint), overlay, place};
  const Head head = view.head();
  writer->put(Head::key, {bytes_of(head)});
  clear_tombstones(view, *writer);
  clear_marks(view, segments.durably_packed(), *writer);
  mark_floor(segments, view, *writer);
  writer->commit();
}

}  // namespace wakedb::detail
