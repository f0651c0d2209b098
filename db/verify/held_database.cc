#include "verify/held_database.h"

#include <algorithm>

#include "history/record_finder.h"
#include "migrate/record_check.h"
#include "os/attempt.h"
#include "txn/sound_frames.h"

namespace wakedb::detail {
namespace {

Options read_only(Options options) {
  options.read_only = true;
  return options;
}

/// A trim removes nothing from here on.
Place first_kept_place(const State& state) {
  return std::min(state.head.floor_place, state.view.checkpoint->head().end);
}

/// Whether a run of segments was condensed after the state was taken, and hid one of its places.
bool was_condensed_over(Segments& segments, const State& state) {
  const auto is_hidden = [&](Place place) {
    const auto segment = segments.containing(place);
    return segment->condensed && segment->start < place;
  };
  return is_hidden(state.view.checkpoint->head().end) || is_hidden(state.head.end);
}

}  // namespace

HeldDatabase::HeldDatabase(const std::string& path, const Options& options)
    : damaged_entry_(check_pages(path, options)),
      database_(Database::open(path, read_only(options))),
      segments_(engine().location()),
      state_(engine().published_state()) {
  while (!hold_segments(segments_, first_kept_place(state_), state_.head.end) ||
         was_condensed_over(segments_, state_)) {
    State later = engine().published_state();
    // If nothing has moved on that explains it, a walk will say what is wrong.
    if (first_kept_place(later) == first_kept_place(state_) &&
        later.view.checkpoint->head().end == state_.view.checkpoint->head().end) {
      break;
    }
    state_ = std::move(later);
  }
  const Head& folded = state_.view.checkpoint->head();
  if (state_.head.floor > 0) {
    // If that record is damaged, a walk from the start of its segment says so.
    floor_record_ = state_.head.floor_place;
    attempt([&] { floor_record_ = find_floor_record(segments_, state_.view).value(); });
  }
  if (const Place place = std::min(floor_record_, folded.end); place == folded.end) {
    start_ = folded;
  } else if (place > 0) {
    start_ = {.end = place, .floor = folded.floor, .floor_place = folded.floor_place};
  }
}

StoreView HeldDatabase::folded() const {
  const auto& checkpoint = state_.view.checkpoint;
  return {checkpoint, std::make_shared<const Overlay>(), checkpoint->head().end};
}

std::shared_ptr<const Catalog> HeldDatabase::catalog_at(Revision schema_revision) const {
  return engine().catalogs().at(state_.view, schema_revision);
}

void HeldDatabase::unless_trimmed(const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::damaged && !hold_segments(segments_, start_.end, start_.end)) {
      blame_trim(engine(), state_.head.floor);
    }
    throw;
  }
}

void HeldDatabase::walk(const Head& from,
                        const std::function<void(const Frame&, const Segment&)>& visit) {
  LogWalk log(segments_, from, state_.head.end,
              [this](Revision revision) { return catalog_at(revision); });
  unless_trimmed([&] {
    while (const auto frame = log.next()) visit(*frame, log.segment());
  });
}

void HeldDatabase::for_each_frame(Place to, const std::function<void(const Frame&)>& visit) {
  unless_trimmed([&] { detail::for_each_frame(segments_, start_.end, to, visit); });
}

void HeldDatabase::for_each_change(Place from, Place to,
                                   const std::function<void(const LoggedChange&)>& visit,
                                   const std::function<void(Place)>& reached) {
  std::shared_ptr<const Catalog> catalog;
  std::string key;
  const auto visit_changes = [&](const Frame& frame) {
    if (reached) reached(frame.place);
    if (frame.record.empty()) return;
    const format::Record& record = record_in(frame.record);
    if (record.changes() == nullptr || record.revision() <= state_.head.floor) return;
    if (!catalog || catalog->revision() != record.schema_revision()) {
      catalog = catalog_at(record.schema_revision());
    }
    std::uint32_t ordinal = 0;
    for (const format::Change* change : *record.changes()) {
      const StoredTable& table = catalog->table_in(change->table_id());
      const Row row = changed_row(*change, table);
      visit({row_key(table, row, key),
             row,
             {view_of(change->before()), change->created(), change->previous_revision(),
              change->previous_ordinal()},
             {view_of(change->after()), change->created(), record.revision(), ordinal++}});
    }
  };
  unless_trimmed([&] { detail::for_each_frame(segments_, from, to, visit_changes); });
}

}  // namespace wakedb::detail
