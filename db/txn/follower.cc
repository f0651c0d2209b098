#include "txn/follower.h"

#include <algorithm>

#include "os/bytes.h"
#include "txn/clock_leaps.h"
#include "txn/horizon.h"

namespace wakedb::detail {
namespace {

bool has_folded_generation(const Overlay& overlay, Place checkpoint) {
  return !overlay.generations.empty() && overlay.generations.back()->end <= checkpoint;
}

void note_index(Head& head, flatbuffers::Optional<std::uint64_t> index) {
  if (!index) return;
  head.has_index = 1;
  head.index = *index;
}

void apply_bookkeeping(const Frame& frame, VersionedMap& map) {
  const format::Bookkeeping& bookkeeping = bookkeeping_in(frame.bookkeeping);
  if (bookkeeping.settings() != nullptr) {
    for (const format::Setting* setting : *bookkeeping.settings()) {
      if (setting->value() != nullptr) {
        map.put(view_of(setting->key()), frame.end, {view_of(setting->value())});
      } else {
        map.erase(view_of(setting->key()), frame.end);
      }
    }
  }
  if (bookkeeping.trim() != nullptr) {
    map.put(make_key(spaces::settings, last_trim_setting), frame.end, {frame.bookkeeping});
  }
}

}  // namespace

Head head_after(Head head, const Frame& frame) {
  head.end = frame.end;
  if (!frame.record.empty()) {
    const format::Record& record = record_in(frame.record);
    head.record_place = frame.place;
    head.revision = record.revision();
    head.chain = frame.header.record_hash;
    head.time_microseconds = record.time();
    head.schema_revision = record.schema_revision();
    note_index(head, record.index());
  }
  if (!frame.bookkeeping.empty()) {
    const format::Bookkeeping& bookkeeping = bookkeeping_in(frame.bookkeeping);
    note_index(head, bookkeeping.index());
    if (const format::Trim* trim = bookkeeping.trim()) {
      head.floor = trim->floor();
      head.floor_place = trim->floor_place();
    }
  }
  return head;
}

bool takes_mark(const Head& head, const Frame& frame) {
  // A pack has an index of its own.
  if (frame.storage) return false;
  return !head.started() ||
         frame.place / Segment::block_bytes != head.record_place / Segment::block_bytes;
}

Follower::Follower(Segments& segments, Tables tables, Catalogs& catalogs,
                   std::uint64_t generation_bytes)
    : segments_(segments),
      tables_(std::move(tables)),
      catalogs_(catalogs),
      generation_bytes_(generation_bytes),
      frames_(segments, 0),
      overlay_(std::make_shared<const Overlay>()) {}

StoreView Follower::view_at(Place place) {
  while (true) {
    // The caller chose `place` first, so the checkpoint has every index built for a schema up to
    // it.
    StoreView view{std::make_shared<const CheckpointReader>(*tables_()), nullptr, 0};
    const Place folded = view.checkpoint->head().end;
    view.place = std::max(place, view.checkpoint->reach());

    std::unique_lock applying(apply_mutex_, std::defer_lock);
    if (applied_ >= view.place) {
      view.overlay = overlay();
      if (has_folded_generation(*view.overlay, folded)) std::ignore = applying.try_lock();
    } else {
      applying.lock();
    }
    if (applying.owns_lock()) {
      drop_folded(view.checkpoint->head());
      view.overlay = overlay();
      if (view.overlay->base <= folded && !catch_up(view)) continue;
      view.overlay = overlay();
    }
    // Otherwise another thread saw a later checkpoint, and dropped what this one lacks.
    if (view.overlay->base <= folded) return view;
  }
}

StoreView Follower::end_generation(Place place) {
  view_at(place);
  {
    const std::lock_guard applying(apply_mutex_);
    open_generation_ = nullptr;
    place = head_.end;
  }
  return view_at(place);
}

std::shared_ptr<const Overlay> Follower::overlay() const {
  const std::lock_guard guard(overlay_mutex_);
  return overlay_;
}

void Follower::set_overlay(Overlay overlay) {
  // Swapped, so that the old generations are freed outside the lock.
  auto other = std::make_shared<const Overlay>(std::move(overlay));
  const std::lock_guard guard(overlay_mutex_);
  overlay_.swap(other);
}

void Follower::drop_folded(const Head& checkpoint) {
  if (checkpoint.end > head_.end) {
    // Another handle has folded past this one, which can skip ahead.
    set_overlay({.base = checkpoint.end, .generations = {}});
    open_generation_ = nullptr;
    head_ = checkpoint;
    frames_ = FrameReader(segments_, head_.end);
    applied_ = head_.end;
  } else if (has_folded_generation(*overlay_, checkpoint.end)) {
    Overlay rest = *overlay_;
    while (has_folded_generation(rest, checkpoint.end)) {
      rest.base = rest.generations.back()->end;
      rest.generations.pop_back();
    }
    const bool dropped_all = rest.generations.empty();
    set_overlay(std::move(rest));
    if (dropped_all) open_generation_ = nullptr;
  }
}

bool Follower::catch_up(const StoreView& view) {
  if (frames_.place() != head_.end) frames_ = FrameReader(segments_, head_.end);
  try {
    while (head_.end < view.place) {
      const Frame frame = frames_.next(head_.next_revision());
      // It may reach past the place that is wanted, but only what is folded is ever rewritten.
      const bool was_rewritten = frames_.segment()->condensed || frame.storage;
      if (was_rewritten && CheckpointReader(*tables_()).head().end > head_.end) return false;
      apply(frame, view);
    }
    return true;
  } catch (const Error&) {
    // A trim removes only what is folded, and that need not be read.
    if (CheckpointReader(*tables_()).head().end <= head_.end) throw;
    return false;
  }
}

Generation& Follower::generation_for(const Frame& frame) {
  if (!open_generation_ || frame.place - open_generation_->begin > generation_bytes_) {
    auto generation = std::make_shared<Generation>(head_.end, last_generation_keys_);
    Overlay longer = *overlay_;
    longer.generations.insert(longer.generations.begin(), generation);
    set_overlay(std::move(longer));
    open_generation_ = std::move(generation);
  }
  auto& kept = open_generation_->frames;
  const void* const keeper = frame.storage ? frame.storage.get() : frames_.segment().get();
  if (kept.empty() || kept.back().get() != keeper)
    kept.push_back(keeper_of(frame, frames_.segment()));
  return *open_generation_;
}

// If this throws, the versions that it added are stamped past `applied_`, so nobody sees them, and
// the frame is applied again in full next time.
void Follower::apply(const Frame& frame, const StoreView& view) {
  Generation& generation = generation_for(frame);
  const Head head = head_after(head_, frame);
  if (!frame.record.empty()) apply_record(frame, view, generation.map);
  if (!frame.bookkeeping.empty()) apply_bookkeeping(frame, generation.map);
  generation.map.put(Head::key, frame.end, {generation.map.keep(bytes_of(head))});

  last_generation_keys_ = generation.map.size();
  head_ = head;
  generation.end = frame.end;
  applied_ = frame.end;
}

void Follower::apply_record(const Frame& frame, const StoreView& view, VersionedMap& map) {
  const format::Record& record = record_in(frame.record);
  const Revision revision = record.revision();
  // One that has lost something no longer says all that it did.
  if (revision != head_.next_revision() || record.chain() ||
      (head_.started() && record.previous_chain() != head_.chain)) {
    report_broken_chain(*frames_.segment(), head_.next_revision());
  }

  if (record.schema_change() != nullptr) {
    map.put(revision_key(spaces::schemas, revision), frame.end, {frame.record});
  }
  if (record.erasure() != nullptr) {
    map.put(revision_key(spaces::erasures, revision), frame.end, {erasure_entry(record)});
  }
  if (record.changes() != nullptr) {
    if (!catalog_ || catalog_->revision() != head_.schema_revision) {
      catalog_ = catalogs_.at({view.checkpoint, overlay_, head_.end}, head_.schema_revision);
    }
    std::uint32_t ordinal = 0;
    for (const format::Change* change : *record.changes()) {
      row_entries_.write(map, frame.end, catalog_->table_in(change->table_id()),
                         view_of(change->before()),
                         {view_of(change->after()), change->created(), revision, ordinal++});
    }
  }
  if (const auto leap = leap_in(record)) {
    map.put(revision_key(spaces::leaps, revision), frame.end, {map.keep(bytes_of(*leap))});
  }
  if (takes_mark(head_, frame)) {
    map.put(revision_key(spaces::marks, revision), frame.end, {map.keep(bytes_of(frame.place))});
  }
}

}  // namespace wakedb::detail
