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

}  // namespace

HeldDatabase::HeldDatabase(const std::string& path, const Options& options, Use use)
    : damaged_entry_(check_pages(path, options)),
      database_(Database::open(path, read_only(options))),
      segments_(engine().location()) {
  hold(use);
  if (use == Use::check) return;
  // A sieve follows an erasure through the live files, and leaves out what is done there already.
  std::unique_lock<ExclusiveLock> files;
  const bool is_erasing = last_erasure(state_.view) > Scrubbed::stored_in(state_.view).erasure;
  if (is_erasing && !engine().directory().frozen()) {
    files = engine().files_lock().acquire(engine().directory().lock_wait());
    hold(use);
  }
  sieve_.emplace(engine(), state_);
}

void HeldDatabase::hold(Use use) {
  std::optional<FoundRecord> overdue_floor;
  // A file that is replaced after the state is taken may have lost what that state still has.
  for (bool failed_before = false;;) {
    segments_.forget_below(UINT64_MAX);
    const std::uint32_t generation = engine().segments().generation();
    const State before = std::exchange(
        state_, use == Use::replay ? engine().readable_state() : engine().published_state());
    overdue_floor.reset();
    if (state_.overdue && state_.head.floor > state_.view.head().floor) {
      overdue_floor = find_record(engine(), state_, state_.head.floor, no_change);
      state_.head.floor_place = overdue_floor->segment()->start;
    }
    // If nothing has moved on that explains a missing file, a walk will say what is wrong.
    const bool is_stuck = failed_before && first_kept_place(before) == first_kept_place(state_);
    // That place may name a file which a pack has replaced, and which is still there.
    Place first = first_kept_place(state_);
    attempt([&] { first = engine().segments().containing(first)->start; });
    failed_before = !hold_segments(segments_, first, state_.head.end);
    if (engine().segments().generation() == generation && (!failed_before || is_stuck)) break;
  }
  try {
    horizon_ = Horizon(state_);
    erased_rows_ = detail::erased_rows(state_.view);
  } catch (const Error&) {
    // Reporting that entry comes first, and can name its row.
    if (!damaged_entry_) throw;
  }
  const Head& folded = state_.view.checkpoint->head();
  if (overdue_floor) {
    floor_record_ = overdue_floor->place();
  } else if (state_.head.floor > 0) {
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

bool HeldDatabase::is_in_history(Space table, Link version) const {
  if (version.revision <= horizon_.floor_of(table) || severed_.contains(version)) return false;
  const auto erased = erased_rows_.find(version);
  return erased == erased_rows_.end() || erased->second;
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
    for_each_change_in(record, [&](const format::Change& change, Link link) {
      const Space space = change.table_id();
      if (!has_image(change) || link.revision <= horizon_.floor_of(space)) return;
      const StoredTable& table = catalog->table_in(space);
      const Row row = changed_row(change, table);
      LoggedChange logged{row_key(table, row, key), row, {}, {}};
      if (change.fate() == format::Fate::kept && is_in_history(space, link_before(change))) {
        logged.before = {view_of(change.before()), change.created(), change.previous_revision(),
                         change.previous_ordinal()};
      }
      if (is_in_history(space, link)) {
        logged.after = {view_of(change.after()), change.created(), link.revision, link.ordinal};
      }
      logged.revision = link.revision;
      visit(logged);
    });
  };
  unless_trimmed([&] { detail::for_each_frame(segments_, from, to, visit_changes); });
}

}  // namespace wakedb::detail
