#include "reconcile/work_board.h"

#include <algorithm>
#include <random>
#include <utility>

namespace wakedb::detail {
namespace {

// Keeps the end of a timed sleep far from overflow.
constexpr Duration longest_sleep = std::chrono::hours(1);

// The work of a start stands for changes at any revision up to it.
constexpr Demand at_start{.hold = {.since = 0}};
constexpr Demand in_place_of_events{.hold = {.since = 0, .snapshot = true}};

}  // namespace

WorkBoard::WorkBoard(const Clock& clock, const ReconcilerOptions& options, Bookkeeper& bookkeeper)
    : clock_(clock),
      options_(options),
      bookkeeper_(bookkeeper),
      queue_(options, holds_, std::random_device()()) {}

void WorkBoard::activate(const Bookmark& bookmark, const KeyRecords& records) {
  const std::lock_guard lock(mutex_);
  activated_ = true;
  stored_ = bookmark;
  holds_.set_read(bookmark.position);
  queue_.restore(records, {clock_.steady(), clock_.now()}, options_.resync_on_start);
  if (bookmark.in_snapshot || options_.resync_on_start) {
    request_sweep(bookmark.in_snapshot ? in_place_of_events : at_start);
  } else {
    for (const std::string& key : options_.start_keys) queue_.add(key, at_start);
    plan_next_sweep();
  }
  announce();
}

bool WorkBoard::end(std::exception_ptr error) {
  bool is_first = false;
  {
    const std::lock_guard lock(mutex_);
    is_first = error && !error_;
    if (is_first) error_ = std::move(error);
    end_.request_stop();
  }
  for (auto* signal : {&has_work_, &has_room_, &has_sweep_}) signal->notify_all();
  satisfied_.notify_all();
  return is_first;
}

void WorkBoard::throw_any_error() {
  const std::lock_guard lock(mutex_);
  if (error_) std::rethrow_exception(error_);
}

void WorkBoard::add_events(std::vector<Affected> transactions, Position read) {
  std::unique_lock lock(mutex_);
  for (Affected& affected : transactions) {
    const Demand demand{.hold = {.since = affected.before.revision + 1, .resume = affected.before}};
    for (std::string& key : affected.keys) queue_.add(std::move(key), demand);
  }
  holds_.set_read(read);
  if (!transactions.empty()) has_work_.notify_all();
  announce();
  has_room_.wait(lock,
                 [&] { return end_.stop_requested() || queue_.ready() < options_.max_queued; });
}

void WorkBoard::resync_in_place_of_events(Revision revision) {
  const std::lock_guard lock(mutex_);
  request_sweep(in_place_of_events);
  skipped_to_ = revision;
  announce();
}

void WorkBoard::skip_to(Position read) {
  resync_in_place_of_events(read.revision);
  const std::lock_guard lock(mutex_);
  holds_.set_read(read);
  announce();
}

void WorkBoard::request_sweep() {
  const std::lock_guard lock(mutex_);
  request_sweep({});
}

void WorkBoard::request_sweep(const Demand& demand) {
  if (!wanted_sweep_) wanted_sweep_.emplace();
  holds_.change(wanted_sweep_->hold, wanted_sweep_->hold.with(demand.hold));
  has_sweep_.notify_one();
}

std::optional<Revision> WorkBoard::begin_sweep() {
  std::unique_lock lock(mutex_);
  while (!end_.stop_requested()) {
    if (wanted_sweep_ || (next_sweep_ && *next_sweep_ <= clock_.steady())) {
      running_sweep_ = std::exchange(wanted_sweep_, {}).value_or(Demand{.revives = false});
      return skipped_to_;
    }
    sleep(has_sweep_, lock, next_sweep_);
  }
  return std::nullopt;
}

void WorkBoard::add_swept(Keys keys) {
  std::unique_lock lock(mutex_);
  has_room_.wait(
      lock, [&] { return end_.stop_requested() || queue_.ready() <= options_.max_queued / 2; });
  for (std::string& key : keys) queue_.add(std::move(key), *running_sweep_);
  has_work_.notify_all();
}

void WorkBoard::finish_sweep() {
  const std::lock_guard lock(mutex_);
  holds_.change(running_sweep_->hold, {});
  running_sweep_.reset();
  plan_next_sweep();
  announce();
}

void WorkBoard::plan_next_sweep() {
  if (options_.resync) next_sweep_ = clock_.steady() + std::min(*options_.resync, longest_delay);
}

void WorkBoard::enqueue(std::string key) {
  const std::lock_guard lock(mutex_);
  queue_.add(std::move(key), {});
  has_work_.notify_all();
}

const std::string* WorkBoard::take() {
  std::unique_lock lock(mutex_);
  while (!end_.stop_requested()) {
    if (const std::string* key = queue_.take(clock_.steady())) {
      // Waiting for half lets the reader add many keys for each time that it is woken.
      if (queue_.ready() <= options_.max_queued / 2) has_room_.notify_all();
      return key;
    }
    sleep(has_work_, lock, queue_.next_due());
  }
  return nullptr;
}

void WorkBoard::add_listed(Keys keys) {
  const std::lock_guard lock(mutex_);
  const Demand demand = queue_.demand_behind(std::string(listing_key));
  for (std::string& key : keys) queue_.add(std::move(key), demand);
  has_work_.notify_all();
}

std::optional<KeyFailure> WorkBoard::finish(const std::string& key, const Outcome& outcome) {
  const std::lock_guard lock(mutex_);
  auto failure = queue_.finish(key, outcome, {clock_.steady(), clock_.now()});
  // This worker may take a slow key next, so the others must learn of what has come due.
  if (queue_.next_due()) has_work_.notify_all();
  announce();
  return failure;
}

bool WorkBoard::has_unstored() const {
  return activated_ && (queue_.has_changes() || holds_.bookmark() != stored_);
}

void WorkBoard::include_repeats() {
  const std::lock_guard lock(mutex_);
  queue_.include_repeats();
}

std::optional<WorkBoard::Unstored> WorkBoard::begin_store() {
  const std::lock_guard lock(mutex_);
  // After a store that failed, a later bookmark would pass keys whose records are lost.
  if (storing_ || !has_unstored()) return std::nullopt;
  storing_ = true;
  stored_ = holds_.bookmark();
  return Unstored{stored_, queue_.take_changes()};
}

void WorkBoard::finish_store() {
  const std::lock_guard lock(mutex_);
  storing_ = false;
  announce();
}

bool WorkBoard::wait_reconciled(Revision revision, const Wait& wait) {
  return wait_for([&] { return activated_ && holds_.reconciled_through(revision); }, wait);
}

bool WorkBoard::has_queued(Revision revision, Instant time) const {
  return activated_ && holds_.read() >= revision && !wanted_sweep_ && !running_sweep_ &&
         !(next_sweep_ && *next_sweep_ <= time);
}

bool WorkBoard::wait_attempted_through(Revision revision, const Wait& wait) {
  const Instant called = clock_.steady();
  std::optional<Ticket> first_ignored;
  const auto attempted = [&] {
    if (!first_ignored && has_queued(revision, called)) first_ignored = queue_.next_ticket();
    return first_ignored && queue_.attempted(called, *first_ignored);
  };
  return wait_for(attempted, wait);
}

bool WorkBoard::wait_attempted(Revision revision, Tolerated tolerated, const Wait& wait) {
  const Instant called = clock_.steady();
  const auto at_rest = [&] {
    if (!has_queued(revision, called) || !queue_.attempted(called, queue_.next_ticket())) {
      return false;
    }
    if (queue_.has_failure_beyond(tolerated)) return false;
    if (!has_unstored()) return !storing_;
    bookkeeper_.hurry();
    return false;
  };
  return wait_for(at_rest, wait);
}

bool WorkBoard::wait_ended(const Wait& wait) {
  return wait_for([&] { return end_.stop_requested(); }, wait);
}

bool WorkBoard::wait_for(const Condition& condition, const Wait& wait) {
  const Deadline deadline(clock_, wait);
  // Once it has held it counts, though more work may come before this thread runs.
  bool held = false;
  const Condition has_held = [&] { return held = held || condition(); };
  const auto decided = [&] { return has_held() || end_.stop_requested(); };
  std::unique_lock lock(mutex_);
  const auto place = awaited_.insert(awaited_.end(), &has_held);
  while (!decided() && !deadline.over()) {
    satisfied_.wait_for(lock, deadline.stop(), deadline.slice(longest_sleep), decided);
  }
  awaited_.erase(place);
  if (error_) std::rethrow_exception(error_);
  return held;
}

bool WorkBoard::active() {
  const std::lock_guard lock(mutex_);
  return activated_ && !end_.stop_requested();
}

std::vector<KeyFailure> WorkBoard::failures() {
  const std::lock_guard lock(mutex_);
  return queue_.failures();
}

void WorkBoard::announce() {
  if (has_unstored()) bookkeeper_.request();
  for (const Condition* condition : awaited_) {
    if ((*condition)()) satisfied_.notify_all();
  }
}

void WorkBoard::sleep(std::condition_variable& signal, std::unique_lock<std::mutex>& lock,
                      std::optional<Instant> until) const {
  if (!until) return signal.wait(lock);
  signal.wait_for(lock, clock_.real_wait(std::min(*until - clock_.steady(), longest_sleep)));
}

}  // namespace wakedb::detail
