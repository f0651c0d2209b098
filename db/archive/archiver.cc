#include <fmt/format.h>
#include <wakedb/admin.h>
#include <wakedb/archive.h>

#include <algorithm>
#include <condition_variable>

#include "archive/claim.h"
#include "archive/erase_rows.h"
#include "archive/line_files.h"
#include "archive/run_sender.h"
#include "archive/scratch.h"
#include "archive/trace_erasures.h"
#include "handle.h"
#include "os/bytes.h"
#include "txn/horizon.h"

namespace wakedb {
namespace detail::archiving {
namespace {

constexpr std::chrono::milliseconds time_between_runs(500);
constexpr std::chrono::seconds time_between_tries(2);
/// Runs must outweigh both this and the last base before another base is worth its cost.
constexpr std::uint64_t least_bytes_between_bases = std::uint64_t{1} << 30;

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

std::uint64_t last_salvage(const State& state) {
  const auto stored = state.view.find(make_key(spaces::settings, salvage_setting));
  return from_bytes<std::uint64_t>(stored.value_or(Entry()).data);
}

/// Brings an archive up to date. After a failure it must be made anew.
class Archiver {
 public:
  /// It clears those of `options` that apply only once, when they have had their effect.
  Archiver(const Database& database, ArchiveStore& store, ArchiveOptions& options, Archived& result)
      : database_(database),
        engine_(Handle::engine_of(database)),
        options_(options),
        result_(result),
        settling_(store.time_to_settle()),
        index_(store, database.clock()),
        runs_(index_),
        changed_(index_.is_untidy()) {
    if (!continues_line(database, index_.lines, options)) begin_line();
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

  void begin_line() {
    const Snapshot present = database_.snapshot();
    // The consumer must hold the log back from now on, but may claim nothing until the base is
    // sent.
    const Claim claim = Claim::of(present, options_.consumer);
    if (!present.consumer_position(options_.consumer)) {
      store_consumer(database_.read_log(present.floor()).position(), claim);
    }
    Line next{.number = 1,
              .archive_id = random_id(),
              .database_id = own_id(),
              .consumer = options_.consumer,
              .begun_at = now()};
    if (index_.lines.empty()) {
      // Files with no index beside them are then always a sign of damage.
      index_.commit();
    } else {
      next.number = line().number + 1;
      next.archive_id = line().archive_id;
      next.paid = line().paid;
      if (claim.archive_id == next.archive_id) next.erasure = claim.erasure;
    }
    index_.lines.push_back(std::move(next));
    drop_lost_files();
    send_base(true);
  }

  void step() {
    if (drop_lost_files() || options_.new_base || base_is_due()) send_base(false);

    if (is_owed_a_base(engine_.published_state())) {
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
    store_progress();
  }

  void commit() {
    if (changed_) index_.commit();
    changed_ = false;
    index_.sweep();
    options_.take_over = false;
    result_.line = line().number;
    result_.revision = line().tip.revision;
  }

  /// The consumer passes an erasure only once no file of the archive holds those values.
  void store_progress() {
    std::vector<OwedErasure> paid =
        owed_erasures(engine_.location(), options_.consumer, UINT64_MAX);
    std::erase_if(paid, [this](const OwedErasure& owed) { return !is_paid(owed); });
    const Claim before = Claim::of(database_.snapshot(), options_.consumer);
    if (!paid.empty() || before.erasure != line().erasure) {
      if (!remove_erased_files()) return;
      remove_owed(engine_.location(), paid);
    }
    store_consumer(line().tip, {line().archive_id, own_id(), line().erasure});
  }

  /// What replaces them must settle first. A follower sends commits meanwhile, and asks again.
  bool remove_erased_files() {
    if (!first_clean_index_) first_clean_index_ = index_.count();
    if (options_.follow) return index_.sweep_all_before(*first_clean_index_);
    pause_until(database_, database_.clock().steady() + settling_, {});
    index_.sweep_all();
    return true;
  }

  void store_consumer(Position position, const Claim& claim) const {
    const Snapshot present = database_.snapshot();
    if (present.consumer_position(options_.consumer) == position &&
        Claim::of(present, options_.consumer) == claim) {
      return;
    }
    database_.write({}, [&](WriteTxn& txn) {
      txn.set_consumer_position(options_.consumer, position);
      txn.set_note(options_.consumer, archive_note, bytes_of(claim));
    });
  }

  bool is_paid(const OwedErasure& owed) {
    return std::ranges::count(line().paid, owed.rows.salt) > 0;
  }

  std::vector<OwedErasure> owed_through(const State& state) const {
    return owed_erasures(engine_.location(), options_.consumer, state.head.revision);
  }

  /// Whether an erasure or a rebuild has changed what the archive's bases hold.
  bool is_owed_a_base(const State& state) {
    return last_erasure(state.view) > line().erasure || last_salvage(state) != line().salvage ||
           !std::ranges::all_of(owed_through(state), [this](auto& owed) { return is_paid(owed); });
  }

  std::set<std::string> lost_files() const {
    std::set<std::string> lost = index_.missing();
    lost.insert(runs_.unreadable.begin(), runs_.unreadable.end());
    return lost;
  }

  /// Returns whether there were any.
  bool drop_lost_files() {
    const std::set<std::string> lost = lost_files();
    if (lost.empty()) return false;
    notice(fmt::format("the archive has lost {} of its files, such as {}, so a new base is sent",
                       lost.size(), *lost.begin()));
    result_.lost_files += lost.size();
    drop_files(index_.lines, lost);
    runs_.unreadable.clear();
    return true;
  }

  bool base_is_due() {
    if (line().bases.empty()) return true;
    const Base& base = line().bases.back();
    // The base that was to follow a lost file may itself have been interrupted.
    if (base.is_rewritten() || line().reach_of(base) < line().tip.revision) return true;
    std::uint64_t bytes = 0;
    for (const Run& run : line().runs) bytes += run.last > base.revision ? run.content_bytes : 0;
    if (bytes > std::max(base.content_bytes, least_bytes_between_bases)) return true;
    return bytes > 0 && options_.keep && base.made_at <= ago(*options_.keep / 2);
  }

  /// With `skip_to_it`, the runs go on from the base, and not from where they were.
  void send_base(bool skip_to_it) try {
    const Scratch room(options_.scratch, database_.path());
    // A base may take minutes, and commits should not wait for it.
    Instant next_run = database_.clock().steady() + time_between_runs;
    const auto keep_up = [&] {
      if (skip_to_it || database_.clock().steady() < next_run) return;
      next_run = database_.clock().steady() + time_between_runs;
      if (!send_next_run()) return;
      commit();
      store_progress();
    };
    // A rebuild that ends after this is owed another base, since the backup may precede it.
    const std::uint64_t salvage = last_salvage(engine_.published_state());
    skip_to_it = skip_to_it || salvage != line().salvage;
    backup(database_.path(), room.copy(),
           {.progress = [&](double) { keep_up(); }, .database = {.clock = &database_.clock()}});
    const std::int64_t made_at = now();
    const auto copy = Engine::open(room.copy(), {.read_only = true}, {});
    const State state = copy->published_state();
    const std::vector<OwedErasure> owed = owed_through(state);
    Erasure erasure{state.catalog, trace_erasures(index_, *copy, owed, options_)};
    for (const OwedErasure& each : owed) {
      if (!is_paid(each)) erasure.rows.push_back(each.rows);
    }
    skip_to_it = skip_to_it || !erasure.rows.empty() || last_erasure(state.view) > line().erasure;
    Base base = store_base(index_, room.copy(), keep_up);
    base.made_at = made_at;
    erase_rows(index_, erasure, database_, options_.scratch);
    // That may have taken long, and an index that has to be withdrawn could stop the rival too.
    index_.check_unchanged();

    if (skip_to_it) {
      line().tip = {state.head.revision, state.head.chain};
      line().tail.clear();
    }
    line().erasure = last_erasure(state.view);
    line().salvage = salvage;
    line().paid.clear();
    for (const OwedErasure& each : owed) line().paid.push_back(each.rows.salt);
    line().bases.push_back(std::move(base));
    index_.unlisted.clear();
    first_clean_index_.reset();
    options_.new_base = false;
    changed_ = true;
  } catch (const Unreadable&) {
    // It is no damage if the disk was unmounted, or a successor has replaced the file.
    index_.check_unchanged();
    throw;
  }

  /// False if only a base can carry the history on.
  bool send_next_run() {
    const State state = engine_.published_state();
    // What an erasure takes must not be mixed with later versions of the same rows.
    if (is_owed_a_base(state)) return false;
    // The archive should hold nothing that the database could still lose.
    engine_.syncer().sync_through(state.head.end);
    std::optional<LogCut> cut = cut_log(engine_, state, line().tip, options_.consumer);
    if (cut && runs_.send(std::move(*cut))) changed_ = true;
    return cut.has_value();
  }

  const Database& database_;
  Engine& engine_;
  ArchiveOptions& options_;
  Archived& result_;
  const std::chrono::seconds settling_;
  Index index_;
  RunSender runs_;
  bool changed_;
  /// The count of an index that lists nothing which the erasures so far have replaced.
  std::optional<std::uint64_t> first_clean_index_;
};

ConsumerLock claim_consumer(const Database& database, const std::string& name) {
  std::optional<ConsumerLock> lock = database.lock_consumer(name, Wait::none());
  if (!lock) throw Error(ErrorCode::busy, fmt::format("consumer \"{}\" is already running", name));
  const Snapshot now = database.snapshot();
  if (now.consumer_position(name) && !now.note(name, archive_note)) {
    throw Error(ErrorCode::conflict,
                fmt::format("consumer \"{}\" is not an archive's: choose another name", name));
  }
  return std::move(*lock);
}

bool may_pass(ErrorCode code) {
  return code == ErrorCode::io || code == ErrorCode::no_space || code == ErrorCode::timed_out ||
         code == ErrorCode::trimmed;
}

}  // namespace
}  // namespace detail::archiving

bool has_archive(const Database& database) {
  const Snapshot now = database.snapshot();
  return std::ranges::any_of(now.consumers(), [&](const ConsumerPosition& consumer) {
    return now.note(consumer.name, detail::archive_note).has_value();
  });
}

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
