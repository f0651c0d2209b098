#include "copy/tables_replacement.h"

#include <fmt/format.h>

#include <algorithm>

#include "copy/log_mending.h"
#include "migrate/new_indexes.h"
#include "os/attempt.h"
#include "txn/engine.h"
#include "txn/fold.h"
#include "txn/live_tables.h"
#include "txn/spare_schemas.h"
#include "verify/bare_log.h"

namespace wakedb::detail {
namespace {

/// Refuses a database that may not be written, and brings one of an earlier format up to date,
/// since a program that knows only that format would stay on the old file. Returns options that
/// claim no durability, so that programs of either kind can open the database meanwhile.
Options admit_replacement(const std::string& path, Options options) {
  check_options(options);
  options.read_only = false;
  try {
    options.durability = Durability::synced;
    const Directory admitted(path, options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::busy) throw;
    options.durability = Durability::buffered;
    const Directory admitted(path, options);
  }
  options.read_only = true;
  return options;
}

}  // namespace

void rethrow_with_way_to_room(const Error& error, std::string_view remedy) {
  // A message that quotes a command names its own step, as that for a lack of address space does.
  const std::string_view message = error.what();
  if (error.code() != ErrorCode::no_space || message.find('`') != std::string_view::npos) throw;
  throw Error(
      ErrorCode::no_space,
      fmt::format("{}. The disk needs room for a second copy of the rows: {}", message, remedy));
}

/// Folds the log into the new file, as the engine does into the old one.
class TablesReplacement::Catcher {
 public:
  Catcher(TablesReplacement& owner, const std::shared_ptr<const Checkpoint>& tables)
      : owner_(owner),
        tables_(*tables),
        follower_(
            owner.segments_, [tables] { return tables; }, catalogs_,
            owner.options_.max_unfolded_bytes),
        folded_(CheckpointReader(tables_).head().end) {}

  Place folded() const { return folded_; }
  StoreView view() { return follower_.view_at(folded_); }

  void reach(Place end, Meter* meter = nullptr) {
    // The checkpoint must never be ahead of the log on disk.
    owner_.syncer_.sync_through(end);
    hold_new_log();
    const std::uint64_t fold_bytes = std::min(bulk_fold_bytes, owner_.options_.max_unfolded_bytes);
    Revision next = CheckpointReader(tables_).head().next_revision();
    for (FrameReader frames(owner_.segments_, folded_); frames.place() < end;) {
      const Place before = frames.place();
      const Frame frame = frames.next(next);
      // A condensed segment has only the net effect of all its places.
      if (frames.segment()->condensed && before > frames.segment()->start) {
        throw Error(ErrorCode::trimmed, "the log was rewritten meanwhile: try again");
      }
      if (!frame.record.empty()) {
        const format::Record& record = record_in(frame.record);
        if (next++ > 0 && record.schema_change() != nullptr) build_indexes(record, before);
      }
      if (frame.end - folded_ >= fold_bytes || frame.end == end) fold(frame.end);
      if (meter != nullptr) meter->reach(frame.end);
    }
  }

  /// Folds beside the writers until little is left. If they are the quicker, each round only adds
  /// to what they must wait for in the end, so it soon gives up and returns false.
  bool chase_writers() {
    constexpr std::uint64_t small_rest_bytes = std::uint64_t{256} << 10;
    constexpr int most_rounds = 8;
    // One round may be long only because it builds the index of a migration.
    constexpr int most_setbacks = 1;
    const auto rest = [this] { return owner_.directory_.control().published - folded_; };
    for (int round = 0, setbacks = 0; round < most_rounds; ++round) {
      // Writers should not have to wait for a fold of the old file as well.
      owner_.stop_folds().unlock();
      const std::uint64_t began_with = rest();
      if (began_with <= small_rest_bytes) break;
      reach(folded_ + began_with);
      if (rest() >= began_with && ++setbacks > most_setbacks) return false;
    }
    return true;
  }

  /// A migration that was killed may have written all of its record, which the next writer accepts.
  void prepare_for_unfinished_frame() {
    FrameReader frames(owner_.segments_, folded_);
    const std::optional<Frame> frame = frames.try_next();
    if (!frame || frame->record.empty()) return;
    const format::Record& record = record_in(frame->record);
    if (record.schema_change() != nullptr) build_indexes(record, folded_);
  }

 private:
  void fold(Place place) {
    const auto overlay = follower_.end_generation(place).overlay;
    fold_up_to(place, overlay, owner_.segments_, tables_,
               fold_step_bytes(owner_.options_.max_unfolded_bytes));
    folded_ = place;
    hold_new_log();
  }

  /// A pack has only the net effect of the bookkeeping between two records, so it cannot be read
  /// from a place among that.
  void hold_new_log() {
    owner_.hold_new_log();
    if (!owner_.new_log_was_packed_) return;
    throw Error(ErrorCode::trimmed, "the log was packed meanwhile: try again");
  }

  /// A migration wrote these straight into the old file, and not to the log.
  void build_indexes(const format::Record& record, Place before) {
    StoreView view = follower_.view_at(before);
    const Catalog next(record);
    const ProgressFunction silent;
    Meter unseen(silent);
    NewIndexes(*catalogs_.at(view, view.head().schema_revision), next, [&] { return view; })
        .build(
            view, owner_.location().path,
            [this](const std::vector<IndexEdit>& edits) { write_edits(edits, tables_); }, unseen,
            [this] { owner_.hold_new_log(); });
  }

  TablesReplacement& owner_;
  const Checkpoint& tables_;
  Catalogs catalogs_;
  Follower follower_;
  Place folded_;
};

TablesReplacement::TablesReplacement(const std::string& path, const Options& options,
                                     Condition condition)
    : options_(admit_replacement(path, options)),
      recovered_(condition == Condition::sound ? std::optional(Database::open(path, options_))
                                               : std::nullopt),
      synced_(recovered_ ? 0 : synced_according_to_tables(path, options_)),
      directory_(path, options_),
      unfinished_(location() / names::unfinished_tables),
      segments_(location()),
      syncer_(directory_, segments_),
      writer_lock_(directory_.locks(), Lock::writer, "another writer"),
      folder_lock_(directory_.locks(), Lock::folder, "another update of the tables' file") {
  if (Engine::is_in_own_write(directory_)) {
    throw Error(ErrorCode::misuse,
                fmt::format("this thread is in a write to {}, and would wait for itself", path));
  }
  if (condition != Condition::sound) mend_segment_headers(location(), segments_);
  if (directory_.alone()) {
    const Place synced = std::max(synced_, directory_.synced_before());
    const bool may_start_anew = condition == Condition::damaged_to_the_end;
    adopt_log_end(directory_, segments_,
                  find_end_past_damage(location(), segments_, synced, may_start_anew));
  } else {
    directory_.open_gate();
  }
  // Whoever made the database has no more use for this lock.
  constexpr std::string_view other = "another compaction or rebuild";
  if (!directory_.locks().exclusive(Lock::creation, directory_.lock_wait(), other)) {
    give_up_waiting(other);
  }
}

Head TablesReplacement::run(const Fill& fill, Meter& meter) {
  constexpr int tries_beside_writers = 2;
  const ProgressFunction silent;
  Meter unseen(silent);
  const auto removals_so_far = [this] {
    return directory_.control().floor_place + directory_.control().removals;
  };
  for (int tries = 0;; ++tries) {
    const std::uint64_t removals = removals_so_far();
    try {
      // Progress only grows, so only the first try reports any.
      return build_and_switch(fill, tries == 0 ? meter : unseen, tries >= tries_beside_writers);
    } catch (const Error& error) {
      attempt([this] { remove_unfinished(); });
      const bool log_is_gone =
          error.code() == ErrorCode::damaged || error.code() == ErrorCode::trimmed;
      const bool was_overtaken = log_is_gone && removals_so_far() != removals;
      if (!was_overtaken || tries > tries_beside_writers) throw;
    } catch (...) {
      attempt([this] { remove_unfinished(); });
      throw;
    }
  }
}

Head TablesReplacement::build_and_switch(const Fill& fill, Meter& meter, bool stop_writers) {
  constexpr int most_migrations_beside_writers = 2;
  Control& control = directory_.control();
  std::unique_lock<ExclusiveLock> writers;
  if (stop_writers) {
    writers = writer_lock_.acquire(directory_.lock_wait());
    syncer_.sync_through(control.written);
  }
  held_to_ = control.published;
  new_log_was_packed_ = false;
  hold_new_log();

  remove_unfinished();
  Checkpoint::create(location(), unfinished_, options_);
  auto tables = std::make_shared<const Checkpoint>(location(), unfinished_, options_, nullptr);
  fill(*tables, meter);

  std::optional<Catcher> catcher(std::in_place, *this, tables);
  const Place first_goal = control.published;
  meter.begin(0.99, catcher->folded(), first_goal);
  catcher->reach(first_goal, &meter);
  for (int migrations = 0; !writers; ++migrations) {
    const bool can_afford_more =
        catcher->chase_writers() && migrations < most_migrations_beside_writers;
    writers = writer_lock_.acquire(directory_.lock_wait());
    // Writers should not wait while the indexes of a migration are built again. But a program that
    // keeps migrating must not put off the switch for ever.
    if (const Place migrated = std::min<Place>(control.schema_end, control.written);
        migrated > catcher->folded() && can_afford_more) {
      writers = {};
      catcher->reach(migrated);
    }
  }
  // A migration that is still building an index will find the file replaced, and start again.
  const auto folds = stop_folds();
  syncer_.check_tail();
  catcher->reach(control.written);
  if (control.dirty_end > control.written) catcher->prepare_for_unfinished_frame();
  const Head head = catcher->view().head();
  keep_spare_schemas(location(), catcher->view());
  // This process shares an open file by its inode, and must not go on with the wrong lock file.
  catcher.reset();
  tables.reset();
  location().files.remove(unfinished_ + "-lock");

  constexpr std::string_view opener = "another process that is opening the tables";
  if (!directory_.locks().exclusive(Lock::gate, directory_.lock_wait(), opener)) {
    give_up_waiting(opener);
  }
  switch_tables(directory_, unfinished_);
  raise_to(control.checkpoint, head.end);
  directory_.open_gate();
  return head;
}

void TablesReplacement::hold_new_log() {
  // If a part is gone already, that shows when it is read.
  attempt([this] {
    while (held_to_ <= directory_.control().written) {
      const auto file = segments_.containing(held_to_);
      new_log_was_packed_ = new_log_was_packed_ || file->pack != nullptr;
      held_to_ = file->end;
    }
  });
}

std::unique_lock<ExclusiveLock> TablesReplacement::stop_folds() {
  return folder_lock_.acquire(directory_.lock_wait());
}

void TablesReplacement::remove_unfinished() {
  location().files.remove(unfinished_ + "-lock");
  location().files.remove(unfinished_);
}

}  // namespace wakedb::detail
