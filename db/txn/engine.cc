#include "txn/engine.h"

#include <fmt/format.h>

#include <thread>

#include "log/recovery.h"
#include "os/attempt.h"
#include "txn/filing.h"
#include "txn/horizon.h"
#include "txn/write_claim.h"

namespace wakedb::detail {
namespace {

using namespace std::chrono_literals;

/// How often a sleeper looks for commits whose writer died before it published them.
constexpr Duration rescue_period = 1s;
constexpr Duration chore_period = 1s;
/// What made it fail, such as damage, is likely to last, and finding it again is much work.
constexpr Duration pause_after_failed_pack = 1min;
constexpr Duration background_sync_pause = 1ms;
constexpr Duration buffered_sync_period = 500ms;
constexpr std::uint64_t long_frame_bytes = std::uint64_t{32} << 10;

thread_local const Engine::Writer* innermost_writer = nullptr;

}  // namespace

void check_options(const Options& options) {
  const auto require = [](bool holds, std::string_view rule) {
    if (!holds) throw Error(ErrorCode::invalid_argument, fmt::format("Options::{}", rule));
  };
  require(options.max_unfolded_bytes >= 4096, "max_unfolded_bytes must be at least 4096");
  require(options.segment_bytes >= Segment::block_bytes && options.segment_bytes <= (1U << 30U),
          "segment_bytes must be from 16 KiB to 1 GiB");
  require(options.max_snapshots >= 8, "max_snapshots must be at least 8");
}

std::shared_ptr<Engine> Engine::open(const std::string& path, const Options& options,
                                     const Chores& chores, std::string_view identity) {
  return {new Engine(path, options, chores, identity), [](Engine* engine) {
            if (!engine->fork_guard_.forked()) delete engine;
          }};
}

Engine::Engine(const std::string& path, const Options& options, const Chores& chores,
               std::string_view identity)
    : options_(options),
      read_only_(options.read_only),
      buffered_(options.durability == Durability::buffered),
      directory_(path, options, identity),
      errors_(directory_, options),
      segments_(directory_),
      tables_(directory_, options),
      follower_(
          segments_, [this] { return tables_.current(); }, catalogs_, options.max_unfolded_bytes),
      syncer_(directory_, segments_),
      writer_lock_(directory_.locks(), Lock::writer, "another writer"),
      packer_lock_(directory_.locks(), Lock::packer, "the packing of the log"),
      files_lock_(directory_.locks(), Lock::files, "a change to the log's files"),
      log_(directory_, errors_, segments_, syncer_, options.segment_bytes),
      folds_(directory_, errors_, syncer_, tables_, follower_, options, log_.reserve(),
             [this] { chores_.keep_house(*this); }),
      background_sync_(location().clock, errors_, BackgroundTask::sync,
                       buffered_ ? std::optional(buffered_sync_period) : std::nullopt,
                       [this] { sync_in_background(); }),
      chores_(chores),
      housekeeper_(location().clock, errors_, BackgroundTask::retention, chore_period,
                   [this] { (read_only_ ? chores_.hide_overdue : chores_.keep_house)(*this); }),
      packer_(location().clock, errors_, BackgroundTask::pack, chore_period,
              [this] { pack_in_background(); }),
      releaser_(control(), segments_, tables_, follower_, syncer_, log_),
      next_rescue_(location().clock.steady() + rescue_period) {
  if (directory_.alone()) recover();
  directory_.open_gate();
  syncer_.check_tail();
  // Nothing is removed beside a frozen handle.
  if (!directory_.frozen())
    errors_.attempt(BackgroundTask::retention, [this] { releaser_.start(); });
  if (!read_only_) {
    // The creator may have died between naming the database and syncing that name.
    location().files.sync_directory(location().path);
    // A buffered writer that died may have published more than is durable.
    if (!buffered_) syncer_.sync_through(control().published);
    if (directory_.alone() && control().dirty_end > control().written) const Writer cuts_it(*this);
    // Even if this handle never writes, it shows what a writer that dies or fails has left
    // unsynced.
    if (buffered_) background_sync_.start();
  }
  // History grows old whether or not anything is written.
  housekeeper_.start();
}

Engine::~Engine() {
  errors_.attempt(BackgroundTask::sync, [this] { close(); });
}

void Engine::recover() {
  const CheckpointReader tables(*tables_.opened_first());
  const Head& folded = tables.head();
  const auto key_file = find_last_key_file(segments_, folded.end);
  const Head known = key_file ? key_file->head() : folded;
  const LogEnd found = find_log_end(segments_, known.end, known.revision,
                                    std::max(tables.reach(), directory_.synced_before()));
  adopt_log_end(directory_, segments_, found);
  control().checkpoint = folded.end;
  control().filed = known.end;
  if (found.debris_end != 0) torn_tail_ = {found.revision, found.debris_end - found.end};
}

void Engine::check_open() const {
  fork_guard_.check();
  if (closed_) throw Error(ErrorCode::misuse, fmt::format("{} was closed", location().path));
}

void Engine::check_writable() const {
  check_open();
  if (read_only_) {
    throw Error(ErrorCode::read_only, fmt::format("{} is open read-only", location().path));
  }
}

void Engine::check_may_write() const {
  check_writable();
  if (!is_in_own_write()) return;
  throw Error(ErrorCode::misuse,
              fmt::format("this thread is already in a write to {}, and would wait for itself",
                          location().path));
}

const Engine::Writer* Engine::own_writer(const Directory& directory) {
  const Writer* writer = innermost_writer;
  while (writer != nullptr &&
         writer->engine_.directory_.device_and_inode() != directory.device_and_inode()) {
    writer = writer->outer_;
  }
  return writer;
}

bool Engine::is_in_own_write(const Directory& directory) {
  return own_writer(directory) != nullptr || WriteClaim::of_this_thread(directory);
}

void Engine::publish_beneath_own_write(const Directory& directory) {
  if (const Writer* writer = own_writer(directory)) writer->engine_.settle(writer->state_.head.end);
  if (const auto write = WriteClaim::of_this_thread(directory)) write->engine->settle(write->base);
}

LockWait Engine::write_wait() const {
  check_may_write();
  return directory_.lock_wait();
}

void Engine::close() {
  fork_guard_.check();
  const std::lock_guard closing(closing_mutex_);
  if (closed_) return;
  housekeeper_.stop();
  packer_.stop();
  if ((has_written_ || reserve().has_refused()) && !is_in_own_write()) {
    errors_.attempt(BackgroundTask::retention, [this] { chores_.keep_house(*this); });
    // A database may be written only by programs that end in less than a second.
    if (!next_pack_) errors_.attempt(BackgroundTask::pack, [this] { chores_.pack(*this); });
  }
  closed_ = true;
  control().on_record.wake();
  control().on_frame.wake();
  const std::exception_ptr failure = read_only_ ? nullptr : finish_writing();

  // Once the directory is released another handle may rebuild the control file, so nothing of this
  // one may still be about to change it.
  releaser_.stop();
  tables_.close();
  folds_.wait_for_own_fold();
  syncer_.stop();
  published_at_close_ = control().published.load();
  directory_.release();
  segments_.forget_below(UINT64_MAX);
  if (failure) std::rethrow_exception(failure);
}

std::exception_ptr Engine::finish_writing() {
  // Transactions that are under way finish. Those that wait will find the handle closed.
  writer_lock_.wait_for_own_threads();
  log_.stop();
  background_sync_.stop();
  std::exception_ptr failure;
  try {
    if (has_written_ || buffered_) syncer_.sync_through(control().written);
    if (has_written_) {
      log_clean_close();
      syncer_.check_last_file();
    }
  } catch (const Error&) {
    failure = std::current_exception();
  }
  folds_.finish();
  return failure;
}

void Engine::log_clean_close() {
  Place before = 0;
  attempt([&] {
    Place end = 0;
    {
      // If another handle is writing, its frames give the same evidence.
      Writer writer(*this, directory_.no_wait(), true);
      before = control().written;
      if (control().close_end == before) return;
      end = writer.append({.kind = FrameKind::close}, LogWriter::Space::reserved);
    }
    syncer_.sync_through(end);
  });
  // The mark may be lost, but not a commit that a failed append left and this writer has kept.
  syncer_.sync_through(before);
}

void Engine::sync_in_background() {
  syncer_.sync_through(control().written);
  // A sync takes as much processor time as several commits, so one that keeps on writing is left to
  // fill a larger group. Whoever waits for a commit syncs at once, without this thread.
  if (control().synced < control().written) std::this_thread::sleep_for(background_sync_pause);
}

void Engine::pack_in_background() {
  const Instant now = location().clock.steady();
  if (next_pack_ && now < *next_pack_) return;
  next_pack_ = now + pause_after_failed_pack;
  const std::stop_token stop = LockInterruption::limit().stop;
  while (!stop.stop_requested() && chores_.pack(*this)) {
  }
  next_pack_.reset();
}

State Engine::state_at(Place place) {
  State state{follower_.view_at(place), {}, {}};
  state.head = state.view.head();
  state.catalog = catalogs_.at(state.view, state.head.schema_revision);
  return state;
}

State Engine::readable_state() {
  // This comes first, so that the state has reached every floor in it.
  auto overdue = hidden();
  if (const Place promised = promised_; promised > control().published) settle(promised);
  State state = published_state();
  if (overdue) state.head.floor = std::max(state.head.floor, overdue->floor());
  state.overdue = std::move(overdue);
  return state;
}

void Engine::hide(std::shared_ptr<const Horizon> overdue) {
  const std::lock_guard lock(hidden_mutex_);
  hides_ = overdue != nullptr;
  hidden_ = std::move(overdue);
}

std::shared_ptr<const Horizon> Engine::hidden() const {
  if (!hides_) return nullptr;
  const std::lock_guard lock(hidden_mutex_);
  return hidden_;
}

Engine::Writer::Writer(Engine& engine) : Writer(engine, engine.write_wait(), false) {}

Engine::Writer::Writer(Engine& engine, const LockWait& wait, bool closing)
    : engine_(engine), lock_(engine.writer_lock_.acquire(wait)), outer_(innermost_writer) {
  if (!closing) engine.check_open();
  engine.syncer_.check_tail();
  engine.log_.mend_tail();
  state_ = engine.state_at(engine.control().written);
  innermost_writer = this;
}

Engine::Writer::~Writer() { leave_thread(); }

void Engine::Writer::leave_thread() {
  if (std::exchange(is_on_thread_, false)) innermost_writer = outer_;
}

Place Engine::Writer::append(const Payload& payload, LogWriter::Space space) {
  // What the payload was made from may have been read as zeros.
  state_.view.checkpoint->pages().check_not_cut();
  const bool buffered = engine_.buffered_;
  // A buffered commit counts on a sync that is soon to come, so it may not follow one that failed.
  if (buffered && engine_.control().sync_failed != 0) {
    engine_.syncer_.sync_before_writing(engine_.control().written);
  }
  const Place end = engine_.log_.append(payload, space);
  if (buffered) engine_.control().publish(end);
  if (!engine_.has_written_.exchange(true)) {
    engine_.folds_.start();
    engine_.housekeeper_.request();
    engine_.packer_.start();
    if (buffered) engine_.background_sync_.request();
  }
  if (buffered && engine_.log_.wants_early_sync()) engine_.background_sync_.request();
  engine_.folds_.wrote(frame_bytes(payload));
  // The next writer would have to apply the frame. That can be done while the disk is at work.
  if (!buffered && engine_.is_worth_sending_at_once(end, frame_bytes(payload))) {
    engine_.log_.start_sync(frame_bytes(payload));
    attempt([&] { engine_.follower_.view_at(end); });
  }
  return end;
}

// If more frames join a short one before its sync, the page that they share is written twice. That
// is unlikely if neither this frame nor the one before it found any other waiting for a sync.
bool Engine::is_worth_sending_at_once(Place end, std::uint64_t bytes) {
  const bool is_alone = control().synced + bytes == end;
  const bool follows_lone_frame = std::exchange(last_frame_was_alone_, is_alone);
  return bytes >= long_frame_bytes || (is_alone && follows_lone_frame);
}

bool Engine::Writer::needs_no_sync(std::uint64_t bytes) const {
  return engine_.buffered_ && engine_.control().sync_failed == 0 &&
         engine_.log_.has_room_for(bytes);
}

Place Engine::Writer::start_segment() { return engine_.log_.start_segment(); }

bool Engine::is_settled(Place place) const {
  const Place published = control().published;
  const Place final = published_at_close_;
  return place <= (final != 0 ? final : published);
}

void Engine::settle(Place place) {
  if (is_settled(place)) return;
  if (published_at_close_ != 0) {
    throw Error(ErrorCode::outcome_unknown, "the database was closed, and its last sync failed");
  }
  if (buffered_) {
    control().publish(place);
  } else {
    syncer_.sync_commits_through(place);
  }
}

void Engine::settle_later(Place place) {
  if (buffered_) {
    control().publish(place);
  } else if (control().published < place) {
    background_sync_.request();
  }
}

bool Engine::wait(WakeWord& word, const Deadline& deadline,
                  const std::function<bool()>& condition) {
  std::optional<std::stop_callback<std::function<void()>>> wake_on_stop;
  std::uint32_t prepared = 0;
  for (bool may_sleep = false;; may_sleep = !may_sleep) {
    check_open();
    if (const Instant now = location().clock.steady(); now >= next_rescue_.load()) {
      next_rescue_ = now + rescue_period;
      errors_.attempt(BackgroundTask::sync, [this] { syncer_.rescue(); });
      syncer_.check_tail();
    }
    if (condition()) return true;
    if (deadline.over()) return false;
    // Each sleep comes after a look at the condition that itself came after prepare().
    if (may_sleep) {
      word.sleep(prepared, deadline.slice(rescue_period));
    } else {
      if (is_in_own_write() && !deadline.rest().timeout) {
        throw Error(ErrorCode::misuse,
                    fmt::format("this thread is in a write to {}, so it would wait for ever for "
                                "another commit",
                                location().path));
      }
      if (!wake_on_stop) wake_on_stop.emplace(deadline.stop(), [&word] { word.wake(); });
      prepared = word.prepare();
    }
  }
}

}  // namespace wakedb::detail
