#include "txn/follower.h"

#include <algorithm>

#include "os/bytes.h"
#include "txn/clock_leaps.h"
#include "txn/horizon.h"

namespace wakedb::detail {
namespace {

bool is_tidy(const Overlay& overlay, Place folded, Place filed) {
  if (overlay.filed() != (filed > folded ? filed : 0)) return false;
  if (!overlay.files.empty()) return overlay.files.back()->end() > folded;
  return overlay.generations.empty() ? overlay.base >= folded
                                     : overlay.generations.back()->end > folded;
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

StoreView Follower::view_at(Place place, bool must_tidy) {
  while (true) {
    // Both places are chosen first, so the checkpoint has every index built for a schema up to
    // them.
    const Place filed_end = filed();
    StoreView view{std::make_shared<const CheckpointReader>(*tables_()), overlay(), 0};
    const Place folded = view.checkpoint->head().end;
    view.place = std::max({place, filed_end, view.checkpoint->reach()});
    // Another thread may have seen a later checkpoint or key file, and dropped what this view
    // needs.
    const auto suits = [&] {
      return view.overlay->base <= folded && view.overlay->filed() <= view.place;
    };

    std::unique_lock applying(apply_mutex_, std::defer_lock);
    if (must_tidy || view.overlay->end() < view.place || !suits()) {
      applying.lock();
    } else if (is_tidy(*view.overlay, folded, filed_end) || !applying.try_lock()) {
      return view;
    }
    if (overlay_->base > folded || filed() != filed_end) continue;
    if (!tidy(view.checkpoint->head(), filed_end) || !catch_up(view)) continue;
    view.overlay = overlay_;
    return view;
  }
}

StoreView Follower::end_generation(Place place) {
  view_at(place);
  {
    const std::lock_guard applying(apply_mutex_);
    open_generation_ = nullptr;
    place = head_.end;
  }
  return view_at(place, true);
}

Place Follower::filed() const {
  return segments_.control() ? segments_.control()->filed.load() : 0;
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

bool Follower::tidy(const Head& checkpoint, Place filed) {
  if (is_tidy(*overlay_, checkpoint.end, filed)) return true;
  Overlay next{.base = checkpoint.end, .generations = overlay_->generations};
  Head below = checkpoint;
  try {
    next.files = open_key_files(segments_, checkpoint.end, filed, overlay_->files);
    if (!next.files.empty()) below = next.files.front()->head();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::damaged) throw;
    // Unless a fold or a newer key file has replaced it, the log must stand in for it.
    if (CheckpointReader(*tables_()).head().end == checkpoint.end) {
      segments_.control()->filed.compare_exchange_strong(filed, 0);
    }
    return false;
  }

  auto& generations = next.generations;
  std::erase_if(generations, [&](const auto& generation) { return generation->end <= below.end; });
  // Another handle may have got past this one, or the key files may have been given up.
  if (generations.empty() || generations.back()->begin > below.end) {
    generations.clear();
    open_generation_ = nullptr;
    head_ = below;
    frames_ = FrameReader(segments_, head_.end);
  }
  set_overlay(std::move(next));
  return true;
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

// If this throws, the versions that it added are stamped past the generation's end, so nobody sees
// them, and the frame is applied again in full next time.
void Follower::apply(const Frame& frame, const StoreView& view) {
  Generation& generation = generation_for(frame);
  const Head head = head_after(head_, frame);
  if (!frame.record.empty()) apply_record(frame, view, generation.map);
  if (!frame.bookkeeping.empty()) apply_bookkeeping(frame, generation.map);
  generation.map.put(Head::key, frame.end, {generation.map.keep(bytes_of(head))});

  last_generation_keys_ = generation.map.size();
  head_ = head;
  generation.end = frame.end;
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
