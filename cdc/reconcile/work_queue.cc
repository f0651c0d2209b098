#include "reconcile/work_queue.h"

#include <algorithm>

namespace wakedb::detail {

void WorkQueue::add(std::string key, Revision revision) {
  const auto [entry, is_new] = keys_.try_emplace(std::move(key));
  Work& work = entry->second;
  if (is_new) {
    work.since = revision;
    ++keys_since_[revision];
    ready_.push_back(&*entry);
  } else if (work.running && !work.missed) {
    work.missed = revision;
  }
}

const std::string* WorkQueue::take(Instant now) {
  while (!delayed_.empty() && delayed_.begin()->first <= now) {
    ready_.push_back(delayed_.begin()->second);
    delayed_.erase(delayed_.begin());
  }
  if (ready_.empty()) return nullptr;
  Entry* entry = ready_.front();
  ready_.pop_front();
  entry->second.running = true;
  entry->second.missed.reset();
  return &entry->first;
}

void WorkQueue::succeed(const std::string& key) {
  const auto entry = keys_.find(key);
  Work& work = entry->second;
  release(work.since);
  if (!work.missed) {
    keys_.erase(entry);
    return;
  }
  work = {.since = *work.missed};
  ++keys_since_[work.since];
  ready_.push_back(&*entry);
}

KeyFailure WorkQueue::fail(const std::string& key, std::string reason, Instant now) {
  Entry& entry = *keys_.find(key);
  Work& work = entry.second;
  work.running = false;
  work.reason = std::move(reason);
  const Duration delay = backoff_.delay_after(++work.failures);
  delayed_.emplace(now < Instant::max() - delay ? now + delay : Instant::max(), &entry);
  return {key, work.failures, work.reason};
}

std::optional<Instant> WorkQueue::next_retry() const {
  if (delayed_.empty()) return std::nullopt;
  return delayed_.begin()->first;
}

bool WorkQueue::done_through(Revision revision) const {
  return keys_since_.empty() || keys_since_.begin()->first > revision;
}

std::vector<KeyFailure> WorkQueue::failures() const {
  std::vector<KeyFailure> failing;
  for (const auto& [key, work] : keys_) {
    if (work.failures > 0) failing.push_back({key, work.failures, work.reason});
  }
  std::ranges::sort(failing, {}, &KeyFailure::key);
  return failing;
}

void WorkQueue::release(Revision since) {
  const auto count = keys_since_.find(since);
  if (--count->second == 0) keys_since_.erase(count);
}

}  // namespace wakedb::detail
