#include "reconcile/work_queue.h"

#include <algorithm>

namespace wakedb::detail {
namespace {

// A reason may be stored many times.
constexpr std::size_t reason_bytes = 2000;

std::string shortened(const std::string& reason) {
  if (reason.size() <= reason_bytes) return reason;
  std::size_t end = reason_bytes;
  const auto within_character = [](char byte) { return (byte & 0xc0) == 0x80; };
  while (end > 0 && within_character(reason[end])) --end;
  return reason.substr(0, end) + "...";
}

Moment after(Moment now, Duration delay) {
  delay = std::clamp(delay, Duration::zero(), longest_delay);
  return {now.steady + delay, now.time + std::chrono::ceil<Time::duration>(delay)};
}

}  // namespace

WorkQueue::WorkQueue(const ReconcilerOptions& options, Holds& holds, std::uint32_t seed)
    : delays_(options.backoff),
      holds_(holds),
      random_(seed),
      call_limit_(options.rate_limit),
      retry_limit_(options.retry_limit) {
  // In a long backlog, each other key met in a bucket misses the processor's cache.
  keys_.max_load_factor(0.25);
}

void WorkQueue::restore(const KeyRecords& records, Moment now, bool at_once) {
  records_ = records;
  for (const auto& [slot, record] : records_) {
    next_slot_ = slot + 1;
    const auto [entry, is_new] = keys_.try_emplace(record.key);
    Work& work = entry->second;
    work.slot = slot;
    if (record.failing()) {
      ++failures_like(record);
      merge(work.demand, {.hold = {.since = record.since}, .revives = false});
    }
    if (!is_new) continue;
    if (at_once) {
      merge(work.demand, {.revives = false, .ticket = next_ticket_++});
      make_ready(*entry);
    } else if (!record.due) {
      work.place = Place::parked;
    } else if (const Duration left = *record.due - now.time; record.failing()) {
      // The time of day may have been set back since.
      schedule(*entry, Place::backoff, after(now, std::min(left, delays_.longest)).steady);
    } else {
      schedule(*entry, Place::timer,
               after(now, record.delay ? std::min<Duration>(left, *record.delay) : left).steady);
    }
  }
}

void WorkQueue::add(std::string key, Demand demand) {
  if (!demand.ticket) demand.ticket = next_ticket_++;
  const auto [entry, is_new] = keys_.try_emplace(std::move(key));
  Work& work = entry->second;
  switch (work.place) {
    case Place::running:
    case Place::retrying:
      if (!work.missed) work.missed = Demand{.revives = false};
      return merge(*work.missed, demand);
    case Place::backoff:
      // Its record promises an attempt, and already holds up waits from an earlier revision.
      return;
    case Place::parked:
      if (!demand.revives) return;
      make_ready(*entry);
      break;
    case Place::timer:
      timers_.erase(work.scheduled);
      make_ready(*entry);
      break;
    case Place::ready:
      if (is_new) make_ready(*entry);
      break;
  }
  merge(work.demand, demand);
}

const std::string* WorkQueue::take(Instant now) {
  while (!timers_.empty() && timers_.begin()->first <= now) {
    Entry& entry = *timers_.begin()->second;
    make_ready(entry);
    entry.second.woken = true;
    entry.second.scheduled = woken_.insert(timers_.extract(timers_.begin()));
  }
  const bool may_call = !ready_.empty() && call_limit_.allowed_at() <= now;
  const bool may_retry =
      !backoff_.empty() && std::max(backoff_.begin()->first, retry_limit_.allowed_at()) <= now;
  if (may_retry && (retries_turn_ || !may_call)) {
    const auto [due, entry] = *backoff_.begin();
    backoff_.erase(backoff_.begin());
    schedule(*entry, Place::retrying, due);
    retry_limit_.spend(now);
    retries_turn_ = false;
    return &entry->first;
  }
  if (!may_call) return nullptr;
  Entry* entry = ready_.front();
  ready_.pop_front();
  // The next was added long ago, if there is a backlog.
  if (!ready_.empty()) __builtin_prefetch(ready_.front());
  entry->second.place = Place::running;
  call_limit_.spend(now);
  retries_turn_ = true;
  return &entry->first;
}

Demand WorkQueue::demand_behind(const std::string& key) const {
  const Work& work = keys_.at(key);
  const Ticket ticket = work.demand.ticket.value_or(0);
  if (!work.slot) return {work.demand.hold, work.demand.revives, ticket};
  // Its record, which is about to go, may be all that is left of a snapshot.
  return {.hold = work.demand.hold.with({.snapshot = true}), .ticket = ticket};
}

std::optional<KeyFailure> WorkQueue::finish(const std::string& key, const Outcome& outcome,
                                            Moment now) {
  Entry& entry = *keys_.find(key);
  if (entry.second.place == Place::retrying) {
    retrying_.erase(entry.second.scheduled);
  } else if (std::exchange(entry.second.woken, false)) {
    woken_.erase(entry.second.scheduled);
  }
  return_ticket(entry.second.demand);
  if (outcome.failure()) return fail(entry, outcome, now);
  succeed(entry, outcome, now);
  return std::nullopt;
}

void WorkQueue::succeed(Entry& entry, const Outcome& outcome, Moment now) {
  Work& work = entry.second;
  holds_.change(work.demand.hold, {});
  work.demand.revives = false;

  const bool requeue = outcome.kind() == Outcome::Kind::requeue;
  const Moment due = after(now, outcome.delay());
  if (!requeue) {
    set_record(work, std::nullopt);
  } else if (const KeyRecord* old = record_of(work);
             !old || old->failing() || old->due > due.time) {
    // An earlier time that is stored will do, and so a key that polls writes nothing.
    const auto delay = std::chrono::ceil<std::chrono::seconds>(due.time - now.time);
    set_record(work, KeyRecord{.key = entry.first, .due = due.time, .delay = delay});
  }

  if (work.missed) {
    work.demand = *std::exchange(work.missed, std::nullopt);
    make_ready(entry);
  } else if (requeue) {
    schedule(entry, Place::timer, due.steady);
  } else {
    keys_.erase(keys_.find(entry.first));
  }
}

KeyFailure WorkQueue::fail(Entry& entry, const Outcome& outcome, Moment now) {
  Work& work = entry.second;
  Demand missed = std::exchange(work.missed, std::nullopt).value_or(Demand{.revives = false});
  KeyRecord record{.key = entry.first,
                   .failures = 1,
                   .reason = shortened(*outcome.failure()),
                   .since = work.demand.hold.with(missed.hold).since.value_or(holds_.read())};
  const KeyRecord* old = record_of(work);
  if (old != nullptr && old->failing()) {
    record.failures = old->failures + 1;
    record.since = old->since;
  }
  holds_.change(work.demand.hold, {.since = record.since});
  work.demand.revives = false;

  if (outcome.kind() == Outcome::Kind::retry) {
    const double chance = std::uniform_real_distribution<>()(random_);
    const Moment due = after(now, delays_.delay_after(record.failures, chance));
    record.due = due.time;
    schedule(entry, Place::backoff, due.steady);
  } else if (missed.revives) {
    merge(work.demand, missed);
    make_ready(entry);
  } else {
    work.place = Place::parked;
  }
  holds_.change(missed.hold, {});
  return_ticket(missed);
  KeyFailure failure = record.as_failure();
  if (old != nullptr && repeats(*old, record)) {
    records_[*work.slot] = std::move(record);
    repeated_.insert(*work.slot);
  } else {
    set_record(work, std::move(record));
  }
  return failure;
}

// The retry time that is stored goes stale, which only makes a retry early after a restart.
bool WorkQueue::repeats(const KeyRecord& old, const KeyRecord& record) const {
  if (!old.failing() || old.reason != record.reason) return false;
  if (old.due.has_value() != record.due.has_value()) return false;
  return !record.due || delays_.delay_after(old.failures) == delays_.longest;
}

void WorkQueue::include_repeats() {
  for (const Slot slot : std::exchange(repeated_, {})) changes_[slot] = records_.at(slot);
}

std::optional<Instant> WorkQueue::next_due() const {
  std::optional<Instant> first;
  const auto consider = [&](Instant due) { first = std::min(first.value_or(due), due); };
  if (!ready_.empty()) consider(call_limit_.allowed_at());
  if (!timers_.empty()) consider(timers_.begin()->first);
  if (!backoff_.empty()) consider(std::max(backoff_.begin()->first, retry_limit_.allowed_at()));
  return first;
}

bool WorkQueue::attempted(Instant time, Ticket ticket) const {
  const auto none_due = [&](const Schedule& keys) {
    return keys.empty() || keys.begin()->first > time;
  };
  return (tickets_.empty() || *tickets_.begin() >= ticket) && none_due(timers_) &&
         none_due(woken_) && none_due(backoff_) && none_due(retrying_);
}

bool WorkQueue::has_failure_beyond(Tolerated tolerated) const {
  if (tolerated == Tolerated::any_failure) return false;
  return retried_ > 0 || (tolerated == Tolerated::no_failure && terminal_ > 0);
}

std::vector<KeyFailure> WorkQueue::failures() const {
  std::vector<KeyFailure> failing;
  for (const auto& [slot, record] : records_) {
    if (record.failing()) failing.push_back(record.as_failure());
  }
  std::ranges::sort(failing, {}, &KeyFailure::key);
  return failing;
}

void WorkQueue::merge(Demand& into, const Demand& demand) {
  holds_.change(into.hold, into.hold.with(demand.hold));
  into.revives = into.revives || demand.revives;
  if (!demand.ticket || (into.ticket && *into.ticket <= *demand.ticket)) return;
  return_ticket(into);
  into.ticket = demand.ticket;
  tickets_.insert(tickets_.end(), *demand.ticket);
}

void WorkQueue::return_ticket(Demand& demand) {
  if (demand.ticket) tickets_.erase(tickets_.find(*demand.ticket));
  demand.ticket.reset();
}

void WorkQueue::make_ready(Entry& entry) {
  entry.second.place = Place::ready;
  ready_.push_back(&entry);
}

void WorkQueue::schedule(Entry& entry, Place place, Instant due) {
  Schedule& keys = place == Place::timer ? timers_ : place == Place::backoff ? backoff_ : retrying_;
  entry.second.place = place;
  entry.second.scheduled = keys.emplace(due, &entry);
}

const KeyRecord* WorkQueue::record_of(const Work& work) const {
  return work.slot ? &records_.at(*work.slot) : nullptr;
}

void WorkQueue::set_record(Work& work, std::optional<KeyRecord> record) {
  if (!work.slot && !record) return;
  if (const KeyRecord* old = record_of(work); old != nullptr && old->failing())
    --failures_like(*old);
  if (!work.slot) work.slot = next_slot_++;
  changes_[*work.slot] = record;
  repeated_.erase(*work.slot);
  if (!record) {
    records_.erase(*std::exchange(work.slot, std::nullopt));
    return;
  }
  if (record->failing()) ++failures_like(*record);
  records_[*work.slot] = std::move(*record);
}

}  // namespace wakedb::detail
