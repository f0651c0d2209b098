#include <fmt/format.h>
#include <wakedb/consumer.h>

#include <algorithm>

#include "events/consumer_notes.h"

namespace wakedb {
namespace {

ConsumerStatus status_of(const Database& db, const Snapshot& snapshot, std::string_view name) {
  const detail::Bookmark bookmark = detail::read_bookmark(snapshot, name).value();
  ConsumerStatus status{
      .name = std::string(name),
      .position = bookmark.position,
      .lag = snapshot.revision() - bookmark.position.revision,
      .active = db.consumer_is_active(name),
      .trimmed = bookmark.position.revision < snapshot.floor(),
      .in_snapshot = bookmark.in_snapshot,
      .is_reconciler = detail::kind_of(snapshot, name) == detail::ConsumerKind::reconciler};
  for (const auto& [slot, record] : detail::read_records(snapshot, name)) {
    if (record.failing()) {
      status.failures.push_back(record.as_failure());
    } else {
      ++status.requeued;
    }
  }
  std::ranges::sort(status.failures, {}, &KeyFailure::key);
  return status;
}

bool has_handled(const Database& db, const Snapshot& snapshot, std::string_view name,
                 Revision revision) {
  const std::optional<detail::Bookmark> bookmark = detail::read_bookmark(snapshot, name);
  if (!bookmark) return false;
  const Revision reached = bookmark->position.revision;
  if (reached < revision || bookmark->in_snapshot) {
    // One that is running may have read further than it has stored, or may resync.
    if (reached >= snapshot.floor() || db.consumer_is_active(name)) return false;
    throw Error(ErrorCode::trimmed,
                fmt::format("consumer \"{}\" stopped at revision {}, and the log was since trimmed "
                            "through {}",
                            name, reached, snapshot.floor()),
                snapshot.floor());
  }
  return std::ranges::none_of(detail::read_records(snapshot, name), [&](const auto& stored) {
    return stored.second.failing() && stored.second.since <= revision;
  });
}

}  // namespace

std::vector<ConsumerStatus> consumer_statuses(const Database& db) {
  const Snapshot snapshot = db.snapshot();
  std::vector<ConsumerStatus> all;
  for (const ConsumerPosition& consumer : snapshot.consumers()) {
    all.push_back(status_of(db, snapshot, consumer.name));
  }
  return all;
}

std::optional<ConsumerStatus> consumer_status(const Database& db, std::string_view name) {
  const Snapshot snapshot = db.snapshot();
  if (!snapshot.consumer_position(name)) return std::nullopt;
  return status_of(db, snapshot, name);
}

bool wait_for_consumer(const Database& db, std::string_view name, Revision revision,
                       const Wait& wait) {
  return db.wait_until(
      [&](const Snapshot& snapshot) { return has_handled(db, snapshot, name, revision); }, wait);
}

bool drop_consumer(const Database& db, std::string_view name) {
  const std::optional<ConsumerLock> lock = db.lock_consumer(name, Wait::none());
  if (!lock) {
    throw Error(ErrorCode::busy,
                fmt::format("consumer \"{}\" is active: stop it before dropping it", name));
  }
  bool existed = false;
  db.write({}, [&](WriteTxn& txn) { existed = txn.drop_consumer(name); });
  return existed;
}

}  // namespace wakedb
