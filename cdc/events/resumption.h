#pragma once

#include <wakedb/subscription.h>

namespace wakedb::detail {

/// What consumers and reconcilers need of a subscription whose position is stored under a name.
///
/// Expiry never passes a stored position. So if a table's floor is above one, it was there before
/// the position was first stored, and the name has missed nothing by resuming below it.
struct Resumption {
  /// As Start::after(), except that each table starts no lower than its own floor.
  static Start after(Position stored) { return Start(Start::Stored{stored}); }

  /// Whether the log still has all that `feed` is to deliver, so that its position may be stored in
  /// `txn`. If not, subscribe again. Throws ErrorCode::trimmed if that would not move its start.
  static bool may_store(const Subscription& feed, const Reader& txn);
};

}  // namespace wakedb::detail
