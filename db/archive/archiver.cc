#include <fmt/format.h>
#include <wakedb/admin.h>
#include <wakedb/archive.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <span>

#include "archive/image.h"
#include "archive/index.h"
#include "archive/log_cut.h"
#include "archive/scratch.h"
#include "handle.h"
#include "os/bytes.h"
#include "txn/horizon.h"

namespace wakedb {
namespace detail::archiving {
namespace {

constexpr std::chrono::milliseconds time_between_runs(500);
constexpr std::chrono::seconds time_between_tries(2);
constexpr std::size_t runs_to_join = 8;
constexpr std::uint64_t small_run_bytes = std::uint64_t{1} << 20;
/// Runs must outweigh both this and the last base before another base is worth its cost.
constexpr std::uint64_t least_bytes_between_bases = std::uint64_t{1} << 30;

/// Brings an archive up to date. After a failure it must be made anew.
class Archiver {
 public:
  /// It clears those of `options` that apply only once, when they have had their effect.
  Archiver(const Database& database, ArchiveStore& store, ArchiveOptions& options, Archived& result)
      : database_(database),
        engine_(Handle::engine_of(database)),
        options_(options),
        result_(result),
        index_(store),
        changed_(index_.is_untidy()) {
    if (!owns_newest_line() || has_gone_another_way()) begin_line();
    commit();
  }

  /// Archives all that is committed by now.
  void catch_up() {
    const Revision wanted = database_.revision();
    do {
      step();
    } while ((line().tip.revision < wanted || !lost_files().empty()) &&
             !options_.stop.stop_requested());
  }

 private:
  Line& line() { return index_.lines.back(); }
  std::uint64_t own_id() const { return engine_.location().database_id; }
  std::int64_t now() const { return database_.clock().now().time_since_epoch().count(); }
  std::int64_t ago(Time::duration age) const { return now() - age.count(); }
  void notice(const std::string& text) const {
    if (options_.on_notice) options_.on_notice(text);
  }

  bool owns_newest_line() { return !index_.lines.empty() && line().database_id == own_id(); }
  /// That can happen to a copy of the database's files, which has the same id.
  bool has_gone_another_way() {
    try {
      database_.read_log(line().tip);
      return false;
    } catch (const Error& error) {
      return error.code() == ErrorCode::other_history;
    }
  }
  bool has_line_of(std::uint64_t id) const {
    return std::ranges::count(index_.lines, id, &Line::database_id) > 0;
  }

  void begin_line() {
    const Snapshot present = database_.snapshot();
    const auto origin =
        from_bytes<Origin>(present.note(options_.consumer, Origin::note).value_or(""));
    const bool was_restored = origin.database_id == own_id() && has_line_of(origin.parent_id);
    if (!index_.lines.empty() && !options_.take_over && (has_line_of(own_id()) || !was_restored)) {
      throw Error(ErrorCode::other_history,
                  fmt::format("line {} of this archive belongs to another database: choose another "
                              "target, or start a new line with the option --take-over",
                              line().number));
    }
    // An erasure since this database last had to do with the archive has yet to reach it.
    Revision erasure = was_restored ? origin.erasure : present.last_erasure();
    for (const Line& earlier : index_.lines) {
      if (earlier.database_id == own_id()) erasure = earlier.erasure;
    }
    // The consumer must hold the log back from now on, but may claim nothing until the base is
    // sent.
    if (!present.consumer_position(options_.consumer)) {
      store_position(database_.read_log(present.floor()).position());
    }
    // Files with no index beside them are then always a sign of damage.
    if (index_.lines.empty()) index_.commit();
    const std::uint64_t number = index_.lines.empty() ? 1 : line().number + 1;
    index_.lines.push_back(
        {.number = number, .database_id = own_id(), .begun_at = now(), .erasure = erasure});
    send_base(true);
  }

  void step() {
    if (const std::set<std::string> lost = lost_files(); !lost.empty()) replace_lost(lost);
    if (options_.new_base || base_is_due()) send_base(false);

    if (database_.snapshot().last_erasure() > line().erasure) {
      send_base(true);
    } else if (!send_next_run()) {
      notice(fmt::format("the log after revision {} is no longer whole, so a new base follows it",
                         line().tip.revision));
      send_base(true);
    }
    if (options_.keep) {
      const std::size_t before = files_of(index_.lines).size();
      prune(index_.lines, ago(*options_.keep));
      changed_ = changed_ || files_of(index_.lines).size() != before;
    }
    commit();
    store_position(line().tip);
  }

  void commit() {
    if (changed_) index_.commit();
    changed_ = false;
    options_.take_over = false;
    result_.line = line().number;
    result_.revision = line().tip.revision;
  }

  void store_position(Position position) const {
    const Snapshot present = database_.snapshot();
    if (present.consumer_position(options_.consumer) == position) return;
    database_.write({}, [&](WriteTxn& txn) {
      txn.set_consumer_position(options_.consumer, position);
      if (!present.note(options_.consumer, Origin::note)) {
        txn.set_note(options_.consumer, Origin::note, bytes_of(Origin()));
      }
    });
  }

  std::set<std::string> lost_files() const {
    std::set<std::string> lost = index_.missing();
    lost.insert(unreadable_.begin(), unreadable_.end());
    return lost;
  }

  void replace_lost(const std::set<std::string>& lost) {
    notice(fmt::format("the archive has lost {} of its files, such as {}, so a new base is sent",
                       lost.size(), *lost.begin()));
    result_.lost_files += lost.size();
    drop_files(index_.lines, lost);
    unreadable_.clear();
    send_base(false);
  }

  bool base_is_due() {
    if (line().bases.empty()) return true;
    const Base& base = line().bases.back();
    std::uint64_t bytes = 0;
    for (const Run& run : line().runs) bytes += run.last > base.revision ? run.content_bytes : 0;
    if (bytes > std::max(base.content_bytes, least_bytes_between_bases)) return true;
    return bytes > 0 && options_.keep && base.made_at <= ago(*options_.keep / 2);
  }

  /// With `skip_to_it`, the runs go on from the base, and not from where they were.
  void send_base(bool skip_to_it) {
    const Scratch room(options_.scratch, database_.path());
    // A base may take minutes, and commits should not wait for it.
    Instant next_run = database_.clock().steady() + time_between_runs;
    const auto keep_up = [&](double /*done*/) {
      if (skip_to_it || database_.clock().steady() < next_run) return;
      next_run = database_.clock().steady() + time_between_runs;
      if (!send_next_run()) return;
      commit();
      store_position(line().tip);
    };
    backup(database_.path(), room.copy(),
           {.progress = keep_up, .database = {.clock = &database_.clock()}});
    Base base{.made_at = now()};
    const auto copy = Engine::open(room.copy(), {.read_only = true}, {});
    const State state = copy->published_state();
    const Horizon horizon(state.view);
    base.first = horizon.floor();
    for (const auto& [table, through] : horizon.tables())
      base.first = std::max(base.first, through);
    base.revision = state.head.revision;
    base.time = state.head.time_microseconds;
    write_image(room.copy(), [&](std::string_view part) {
      base.files.push_back(index_.put("base", part));
      base.content_bytes += part.size();
      index_.unlisted.insert(base.files.back());
      keep_up(1);
    });
    // That may have taken long, and an index that has to be withdrawn could stop the rival too.
    index_.check_unchanged();

    if (const Revision erasure = last_erasure(state.view); erasure > line().erasure) {
      notice(
          fmt::format("the erasure at revision {} removes the archive's earlier files, so it "
                      "now begins at revision {} of line {}",
                      erasure, base.first, line().number));
      index_.lines.erase(index_.lines.begin(), std::prev(index_.lines.end()));
      line().bases.clear();
      line().runs.clear();
      line().erasure = erasure;
      skip_to_it = true;
    }
    if (skip_to_it) {
      line().tip = {state.head.revision, state.head.chain};
      line().tail.clear();
    }
    line().bases.push_back(std::move(base));
    index_.unlisted.clear();
    options_.new_base = false;
    changed_ = true;
  }

  /// False if only a base can carry the history on.
  bool send_next_run() {
    const State state = engine_.published_state();
    // The archive should hold nothing that the database could still lose.
    engine_.syncer().sync_through(state.head.end);
    std::optional<LogCut> cut = cut_log(engine_, state, line().tip, options_.consumer);
    if (cut) send_cut(std::move(*cut));
    return cut.has_value();
  }

  void send_cut(LogCut cut) {
    if (cut.tip == line().tip && cut.tail == line().tail) return;
    changed_ = true;
    line().tip = cut.tip;
    line().tail = std::move(cut.tail);
    if (cut.content.empty()) return;
    while (join_earlier_runs(cut)) ++cut.run.level;
    cut.run.content_bytes = cut.content.size();
    cut.run.file = index_.put("run", cut.content);
    if (cut.content.size() < small_run_bytes) {
      recent_.emplace(cut.run.file, std::move(cut.content));
    } else {
      recent_.clear();
    }
    line().runs.push_back(std::move(cut.run));
  }

  /// Puts the last runs in front of `cut`, if enough of them are small and of its level.
  bool join_earlier_runs(LogCut& cut) {
    std::vector<Run>& runs = line().runs;
    if (runs.size() < runs_to_join - 1 || cut.content.size() >= small_run_bytes) return false;
    const auto earlier = std::span(runs).last(runs_to_join - 1);
    const bool are_alike = std::ranges::all_of(earlier, [&](const Run& run) {
      return run.level == cut.run.level && run.content_bytes < small_run_bytes;
    });
    if (!are_alike || line().reach_from(earlier.front().after) != cut.run.after) return false;
    std::string joined;
    for (const Run& run : earlier) {
      auto cached = recent_.extract(run.file);
      const auto content = cached ? std::move(cached.mapped()) : index_.get(run.file);
      if (!content) {
        unreadable_.insert(run.file);
        return false;
      }
      joined += *content;
    }
    cut.content.insert(0, joined);
    cut.run.after = earlier.front().after;
    for (const Run& run : earlier) {
      cut.run.earliest_time = std::min(cut.run.earliest_time, run.earliest_time);
    }
    runs.resize(runs.size() - earlier.size());
    return true;
  }

  const Database& database_;
  Engine& engine_;
  ArchiveOptions& options_;
  Archived& result_;
  Index index_;
  bool changed_;
  /// The content of small runs, which spares fetching them to be joined.
  std::map<std::string, std::string> recent_;
  std::set<std::string> unreadable_;
};

ConsumerLock claim_consumer(const Database& database, const std::string& name) {
  std::optional<ConsumerLock> lock = database.lock_consumer(name, Wait::none());
  if (!lock) throw Error(ErrorCode::busy, fmt::format("consumer \"{}\" is already running", name));
  const Snapshot now = database.snapshot();
  if (now.consumer_position(name) && !now.note(name, Origin::note)) {
    throw Error(ErrorCode::conflict,
                fmt::format("consumer \"{}\" is not an archive's: choose another name", name));
  }
  return std::move(*lock);
}

/// False if a stop is requested first.
bool pause_until(const Database& database, Instant end, const std::stop_token& stop) {
  const Duration rest = std::max<Duration>(end - database.clock().steady(), Duration::zero());
  // Waiting on the database would wake this thread at each commit.
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, database.clock().real_wait(rest),
                                         [] { return false; });
  return !stop.stop_requested();
}

bool may_pass(ErrorCode code) {
  return code == ErrorCode::io || code == ErrorCode::no_space || code == ErrorCode::timed_out ||
         code == ErrorCode::trimmed;
}

}  // namespace
}  // namespace detail::archiving

Archived archive(const Database& database, ArchiveStore& store, const ArchiveOptions& options) {
  namespace archiving = detail::archiving;
  const ConsumerLock lock = archiving::claim_consumer(database, options.consumer);
  ArchiveOptions remaining = options;
  // A follower ends with one more round, so that a clean shutdown leaves nothing behind.
  if (options.follow) remaining.stop = {};
  Archived result;
  std::optional<archiving::Archiver> archiver;
  for (bool is_last = !options.follow;;) {
    Instant next = database.clock().steady() + archiving::time_between_runs;
    try {
      if (!archiver) archiver.emplace(database, store, remaining, result);
      archiver->catch_up();
    } catch (const Error& error) {
      if (is_last || !archiving::may_pass(error.code())) throw;
      if (options.on_notice) options.on_notice(fmt::format("{}; trying again", error.what()));
      archiver.reset();
      next = database.clock().steady() + archiving::time_between_tries;
    }
    if (is_last) return result;
    is_last = !archiving::pause_until(database, next, options.stop);
  }
}

}  // namespace wakedb
