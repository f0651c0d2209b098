#include "history/log_tail.h"

#include "history/record_finder.h"
#include "os/attempt.h"
#include "txn/positions.h"

namespace wakedb {
namespace detail {

LogTail::LogTail(std::shared_ptr<Engine> engine, Revision after, std::optional<std::uint64_t> chain)
    : engine_(std::move(engine)), control_(engine_->control()), frames_(engine_->segments(), 0) {
  const State state = engine_->readable_state();
  take_horizon(state);
  position_ = {after, state.head.chain};
  Place place = state.head.end;
  if (after != state.head.revision) {
    const FoundRecord found = find_record(*engine_, state, after, no_change);
    const Frame& frame = found.frame();
    // Among transactions that have expired, only the last still has its chain.
    const bool is_within = record_in(frame.record).revision() > after;
    position_.chain = is_within ? chain.value_or(0) : frame.header.record_hash;
    place = is_within ? frame.place : frame.end;
  }
  frames_ = FrameReader(engine_->segments(), place);
  if (chain) check_chain({after, *chain}, position_.chain);
}

std::optional<Transaction> LogTail::next(const Wait& wait) {
  engine_->check_open();
  if (wait.stop.stop_requested()) return std::nullopt;
  Engine::publish_beneath_own_write(engine_->directory());
  std::optional<Transaction> found = read_published();
  if (found) return found;

  // A commit that comes after this raises the signal again.
  if (signal_) signal_->clear();
  engine_->wait(control_.on_record, {engine_->location().clock, wait}, [&] {
    found = read_published();
    return found.has_value();
  });
  if (signal_ && found) signal_->raise();
  return found;
}

void LogTail::check_floor() {
  if (engine_->hidden() != overdue_) take_horizon(engine_->readable_state());
  if (const Revision floor = std::max<Revision>(control_.floor, horizon_.floor());
      position_.revision < floor) {
    report_trimmed(position_.revision, floor);
  }
}

std::optional<Transaction> LogTail::read_published() {
  check_floor();
  const Revision wanted = position_.revision + 1;
  while (frames_.place() < control_.published) {
    const Place place = frames_.place();
    try {
      const Frame frame = frames_.next(wanted);
      if (frame.record.empty()) continue;
      const format::Record& record = record_in(frame.record);
      const Revision first = first_revision_of(record);
      if (first > wanted || record.revision() < wanted ||
          (first == wanted && record.previous_chain() != position_.chain)) {
        report_broken_chain(*frames_.segment(), wanted);
      }
      // A trim leaves a stand-in for its floor.
      if (record.first_revision()) check_floor();
      const std::string_view bytes = take(frame);
      position_ = {record.revision(), frame.header.record_hash};
      return Transaction(owner_, bytes, position_.chain);
    } catch (const Error& error) {
      // Stay before this frame, so that it is never skipped.
      frames_ = FrameReader(engine_->segments(), place);
      if (error.code() == ErrorCode::damaged) blame_trim(*engine_, position_.revision);
      throw;
    }
  }
  return std::nullopt;
}

void LogTail::take_horizon(const State& state) {
  horizon_ = Horizon(state);
  horizon_end_ = state.head.end;
  overdue_ = state.overdue;
}

std::string_view LogTail::take(const Frame& frame) {
  if (horizon_end_ < std::min<Place>(control_.expiry_end, control_.published)) {
    take_horizon(engine_->readable_state());
  }
  const format::Record& record = record_in(frame.record);
  if (record.revision() <= horizon_.last_expired()) {
    const KeptRecord readable = readable_record(frame, frames_.segment(), horizon_);
    update_owner(readable.keeper, record.schema_revision());
    return readable.bytes;
  }
  if (frame.storage) {
    update_owner(frame.storage, record.schema_revision());
  } else {
    update_owner(frames_.segment(), record.schema_revision());
  }
  return frame.record;
}

template <typename Keeper>
void LogTail::update_owner(const std::shared_ptr<Keeper>& keeper, Revision schema_revision) {
  const Place schema_end = control_.schema_end;
  const bool same_catalog =
      owner_ && owner_->catalog->revision() == schema_revision && owner_schema_end_ == schema_end;
  if (same_catalog && owner_->keeper == keeper) return;

  RecordOwner owner{keeper, same_catalog ? owner_->catalog : nullptr};
  if (!same_catalog) {
    const State now = engine_->published_state();
    owner.catalog = engine_->catalogs().at(now.view, schema_revision, now.head.schema_revision);
    // A migration that is not published yet has to be looked for again.
    if (schema_end <= now.head.end) owner_schema_end_ = schema_end;
  }
  owner_ = std::make_shared<const RecordOwner>(std::move(owner));
}

int LogTail::descriptor() {
  engine_->check_open();
  if (!watcher_.joinable()) {
    signal_.emplace().raise();
    watcher_ = start_quiet_thread([this](const std::stop_token& stop) { raise_on_commits(stop); });
  }
  return signal_->number();
}

void LogTail::raise_on_commits(const std::stop_token& stop) {
  const Deadline until_stopped(engine_->location().clock, stop);
  Place seen = 0;
  const auto record_published = [&] {
    const Place before = std::exchange(seen, control_.published);
    return seen > before && control_.record_end > before;
  };
  attempt([&] {
    while (!stop.stop_requested() &&
           engine_->wait(control_.on_record, until_stopped, record_published)) {
      signal_->raise();
    }
  });
  // After a close or a failure, the owner's next call is what reports it.
  signal_->raise();
}

}  // namespace detail

LogReader::LogReader(std::unique_ptr<detail::LogTail> tail) : tail_(std::move(tail)) {}
LogReader::LogReader(LogReader&&) noexcept = default;

LogReader& LogReader::operator=(LogReader&& other) noexcept {
  tail_.swap(other.tail_);
  return *this;
}

LogReader::~LogReader() {
  // In a forked child there is no watcher thread to join.
  if (tail_ && tail_->forked()) std::ignore = tail_.release();
}

std::optional<Transaction> LogReader::next(const Wait& wait) { return tail_->next(wait); }

Position LogReader::position() const { return tail_->position(); }

int LogReader::descriptor() { return tail_->descriptor(); }

}  // namespace wakedb
