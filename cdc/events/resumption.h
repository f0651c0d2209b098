#pragma once

#include <wakedb/subscription.h>

namespace wakedb::detail {

/// What consumers and reconcilers need of a subscription whose position is stored under a name.
///
/// A table's expiry never passes the stored position of a name that wants it. So if its floor is
/// above one, it was there before the position was first stored, and nothing is missed by resuming
/// below it.
struct Resumption {
  /// As Start::after(), except that each table which the name wanted starts no lower than its
  /// floor.
  /// It views `name`.
  static Start after(std::string_view name, Position stored) {
    return Start(Start::Stored{name, stored});
  }

  /// As Subscription::next(), and it also stops passing over what does not match once `limit` is
  /// over, if there is one. That bounds a poll, which has no timeout of its own.
  static MaybeBatch next(Subscription& feed, const Wait& wait, const Deadline* limit);

  /// Lets the tables that `feed` does not want expire without waiting for the name.
  static void note_ignored_tables(const Subscription& feed, WriteTxn& txn, std::string_view name);

  /// Whether the log still has all that `feed` is to deliver, so that its position may be stored in
  /// `txn`. If not, subscribe again. Throws ErrorCode::trimmed if that would not move its start.
  static bool may_store(const Subscription& feed, const Reader& txn);
};

}  // namespace wakedb::detail
