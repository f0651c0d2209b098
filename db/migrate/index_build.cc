#include "migrate/index_build.h"

#include <algorithm>
#include <optional>

#include "log/frame_reader.h"
#include "log/log_pin.h"
#include "migrate/new_indexes.h"
#include "migrate/sorted_edits.h"
#include "os/attempt.h"
#include "txn/unused_spaces.h"

namespace wakedb::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t edits_a_commit = 2048;
// Edits from the log lie all over an index, so each dirties a page. A few hundred take a few
// milliseconds.
constexpr std::size_t fewest_edits_a_step = 256;
constexpr std::size_t most_edits_a_step = 32768;

std::size_t resized(std::size_t step, bool longer) {
  return std::clamp(longer ? step * 2 : step / 2, fewest_edits_a_step, most_edits_a_step);
}

/// The build must start again, because the tables' file was replaced or log that it needs is gone.
struct Overtaken {};

/// One try at building new indexes beside writers.
class IndexBuild {
 public:
  IndexBuild(Engine& engine, NewIndexes& indexes, std::shared_ptr<const Checkpoint> tables,
             const Head& start)
      : engine_(engine),
        control_(engine.control()),
        indexes_(indexes),
        tables_(std::move(tables)),
        frames_(log_, start.end),
        held_to_(start.end),
        next_revision_(start.next_revision()) {}

  void write_rows(StoreView view, Meter& meter) {
    hold_new_log();
    const auto write = [this](const std::vector<IndexEdit>& edits) {
      const auto no_folds = pause_folds();
      write_edits(edits, *tables_);
    };
    indexes_.build(std::move(view), engine_.location().path, write, meter,
                   [this] { look_around(); });
  }

  /// Takes in what was written meanwhile. It works beside the writers for as long as it gains on
  /// them, and otherwise also stops them for a moment, until it is level with them. That moment
  /// grows after each round of turns in which it has not gained.
  Place finish(const SchemaLock::Append& append) {
    constexpr int most_turns = 16;
    // Turns are long where each must wait for a fold.
    constexpr Duration longest_round = 500ms;
    while (true) {
      shorten_long_backlog();
      const std::uint64_t began_behind = bytes_behind();
      const Instant round_ends = Clock::system().steady() + longest_round;
      for (int turns = 0; turns < most_turns && Clock::system().steady() < round_ends; ++turns) {
        if (const std::optional<Place> end = take_turn(append)) return *end;
      }
      if (bytes_behind() < began_behind) continue;
      large_step_ *= 2;
      pause_ += pause_ / 2;
    }
  }

 private:
  std::uint64_t bytes_behind() const { return control_.written - frames_.place(); }

  /// A pass through a long backlog costs at most one rewrite of the index, however many edits it
  /// has. Passes go on while each leaves much less than it began with.
  void shorten_long_backlog() {
    constexpr std::uint64_t long_bytes = std::uint64_t{4} << 20;
    if (bytes_behind() < std::max(long_bytes, 2 * left_by_passes_)) return;
    for (std::uint64_t began_behind = UINT64_MAX;
         bytes_behind() >= long_bytes && bytes_behind() < began_behind / 4 * 3;) {
      began_behind = bytes_behind();
      pass_through(control_.published);
    }
    left_by_passes_ = bytes_behind();
  }

  void pass_through(Place goal) {
    SortedEdits sorted(engine_.location().path);
    do {
      look_around();
      read_log(goal, most_edits_a_step);
      move_edits_to(sorted);
    } while (frames_.place() < goal);
    sorted.for_each(most_edits_a_step, [this](const std::vector<IndexEdit>& edits) {
      look_around();
      const auto no_folds = pause_folds();
      for (std::span<const IndexEdit> rest = edits; !rest.empty();) {
        const std::size_t count = std::min(rest.size(), edits_a_commit);
        write_edits(rest.first(count), *tables_);
        rest = rest.subspan(count);
      }
    });
    check_unique(sorted);
  }

  std::optional<Place> take_turn(const SchemaLock::Append& append) {
    constexpr std::uint64_t little_bytes = std::uint64_t{64} << 10;
    const std::uint64_t began_behind = bytes_behind();
    const LockWait patience = engine_.directory().lock_wait();
    // A fold can take seconds, so its lock comes first here. Others take the two the other way
    // round, and would wait for ever if this never let go.
    while (true) {
      look_around();
      const auto no_folds = pause_folds();
      work_beside_writers();
      if (bytes_behind() > little_bytes && bytes_behind() < began_behind / 8 * 7)
        return std::nullopt;
      warm_up();
      std::optional<Engine::Writer> writer;
      try {
        writer.emplace(engine_, LockWait(Clock::system(), 50ms));
      } catch (const Error& error) {
        if (error.code() != ErrorCode::timed_out || patience.over("another writer")) throw;
        continue;
      }
      if (!work_while_writers_wait(writer->state().head)) return std::nullopt;
      return append(*writer);
    }
  }

  /// Unless the build is clearly the quicker, time spent here gains too little to make up for its
  /// waits for folds. The next step is then shorter, which leaves writers less of each turn.
  void work_beside_writers() {
    const Place read_from = frames_.place();
    const Place written_from = control_.written;
    read_log(control_.published, step_beside_writers_);
    apply_edits();
    const bool is_quicker = frames_.place() - read_from >= 2 * (control_.written - written_from);
    step_beside_writers_ = resized(step_beside_writers_, is_quicker);
  }

  /// Returns whether it has come level with `head`.
  bool work_while_writers_wait(const Head& head) {
    constexpr std::uint64_t most_log_bytes = std::uint64_t{8} << 20;
    const Instant began = Clock::system().steady();
    const auto has_time = [&] { return Clock::system().steady() - began < pause_; };
    for (std::size_t step = fewest_edits_a_step;
         next_revision_ != head.next_revision() && has_time();
         step = std::min(2 * step, edits_a_commit)) {
      read_log(std::min(head.end, frames_.place() + most_log_bytes), step);
      // One large transaction is left for the next turn, unless writers have kept on with those.
      if (edits_.size() > large_step_) return false;
      apply_edits();
    }
    return next_revision_ == head.next_revision() && edits_.empty();
  }

  /// Does what would otherwise happen under the writer lock: checking the tables' file after
  /// another process has changed it, and applying the log that this handle has not seen.
  void warm_up() {
    static_cast<void>(CheckpointWriter(*tables_));
    constexpr std::uint64_t little_bytes = std::uint64_t{1} << 20;
    for (int tries = 0; tries < 4; ++tries) {
      const Place seen = engine_.published_state().head.end;
      if (control_.published - seen <= little_bytes) return;
    }
  }

  std::unique_lock<ExclusiveLock> pause_folds() {
    hold_new_log();
    auto held = engine_.folds().pause_folds();
    if (engine_.checkpoint() != tables_) throw Overtaken();
    return held;
  }

  /// Gives up early if the build can no longer succeed, or takes the room that writers need.
  void look_around() {
    engine_.check_open();
    if (engine_.checkpoint() != tables_) throw Overtaken();
    if (engine_.reserve().shortfall_bytes() > 0) {
      throw Error(ErrorCode::no_space,
                  "nothing was changed, because the disk is too full for the new secondary index: "
                  "free some "
                  "space, and migrate again");
    }
    hold_new_log();
  }

  /// Keeps it readable, even if it is trimmed or packed.
  void hold_new_log() {
    // If a part is gone already, that shows when it is read.
    attempt([this] {
      while (held_to_ <= control_.written) held_to_ = log_.containing(held_to_)->end;
    });
  }

  /// Gathers the edits of whole transactions, until there are `most_edits`.
  void read_log(Place goal, std::size_t most_edits) {
    hold_new_log();
    while (frames_.place() < goal && edits_.size() < most_edits) {
      const Frame frame = next_frame();
      if (frame.record.empty()) continue;
      const format::Record& record = record_in(frame.record);
      if (record.chain() || record.revision() != next_revision_++) throw Overtaken();
      for_each_change_in(record, [this](const format::Change& change, Link) {
        indexes_.add_edits(change, edits_);
      });
    }
    log_.forget_below(frames_.place());
  }

  Frame next_frame() {
    try {
      return frames_.next(next_revision_);
    } catch (const Error&) {
      if (std::max<Place>(control_.floor_place, control_.packed) > frames_.place())
        throw Overtaken();
      throw;
    }
  }

  /// Folds must be paused.
  void apply_edits() {
    if (edits_.empty()) return;
    SortedEdits sorted(engine_.location().path);
    move_edits_to(sorted);
    sorted.for_each(edits_a_commit,
                    [this](const std::vector<IndexEdit>& edits) { write_edits(edits, *tables_); });
    check_unique(sorted);
  }

  void move_edits_to(SortedEdits& sorted) {
    for (const IndexEdit& edit : edits_) sorted.add(edit);
    edits_.clear();
  }

  /// Rows may trade values, so this must wait until all the edits are written.
  void check_unique(SortedEdits& sorted) {
    sorted.for_each(most_edits_a_step, [this](const std::vector<IndexEdit>& edits) {
      indexes_.check_unique(edits, CheckpointReader(*tables_));
      hold_new_log();
    });
  }

  Engine& engine_;
  Control& control_;
  NewIndexes& indexes_;
  const std::shared_ptr<const Checkpoint> tables_;
  const LogPin pin_{engine_.directory()};
  Segments log_{engine_.location()};
  FrameReader frames_;
  Place held_to_;
  Revision next_revision_;
  std::uint64_t left_by_passes_ = 0;
  std::size_t step_beside_writers_ = most_edits_a_step;
  /// After this long, no further step is begun while writers wait.
  Duration pause_ = 20ms;
  std::size_t large_step_ = 2 * edits_a_commit;
  /// What was read from the log, and is not yet in the tables.
  std::vector<IndexEdit> edits_;
};

}  // namespace

SchemaLock::SchemaLock(Engine& engine) : engine_(engine) {
  engine.check_may_write();
  lock_ = engine.folds().builder_lock().acquire(engine.directory().lock_wait());
  // A migration that died may have written all of its record, which the next writer accepts.
  if (engine.control().dirty_end > engine.control().written) const Engine::Writer mends(engine);
}

State SchemaLock::state() {
  engine_.settle(engine_.control().written);
  return engine_.published_state();
}

Place SchemaLock::log(const Schema& next, Meter& meter, const Append& append) {
  constexpr int most_tries = 5;
  const ProgressFunction silent;
  Meter unseen(silent);
  for (int tries = 1; tries <= most_tries; ++tries) {
    auto tables = engine_.checkpoint();
    State start = state();
    const Catalog catalog(next, start.head.next_revision(), start.catalog.get());
    if (catalog.next_space() > start.catalog->next_space()) sweep_unclaimed();
    NewIndexes indexes(*start.catalog, catalog, [this] { return engine_.published_state().view; });
    if (indexes.empty()) {
      Engine::Writer writer(engine_);
      return append(writer);
    }
    try {
      IndexBuild build(engine_, indexes, std::move(tables), start.head);
      // Progress only grows, so only the first try reports any.
      build.write_rows(std::move(start.view), tries == 1 ? meter : unseen);
      return build.finish(append);
    } catch (const Overtaken&) {
      continue;
    } catch (...) {
      attempt([this] { sweep_unclaimed(); });
      throw;
    }
  }
  attempt([this] { sweep_unclaimed(); });
  throw Error(ErrorCode::busy,
              "nothing was changed, because the tables' file or the log was replaced each time "
              "that the new secondary index was built: migrate again once `compact` and `forget` "
              "have ended");
}

void SchemaLock::sweep_unclaimed() {
  const Space claimed = engine_.published_state().catalog->next_space();
  if (!find_unclaimed_space(*engine_.checkpoint(), claimed)) return;
  // Taking the writer lock settles whether a record that failed to be written is in the log.
  const Space unclaimed = Engine::Writer(engine_).state().catalog->next_space();
  engine_.folds().sweep_from(unclaimed);
}

}  // namespace wakedb::detail
