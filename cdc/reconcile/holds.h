#pragma once

#include <wakedb/log.h>

#include <cstddef>
#include <map>
#include <optional>

#include "events/consumer_notes.h"

namespace wakedb::detail {

/// What a piece of unfinished work holds up. A periodic resync, a timer or enqueue() holds nothing.
struct Hold {
  /// Waits for this revision, and for later ones.
  std::optional<Revision> since = {};
  /// The stored position, which must stay here so that a restart meets the event again.
  std::optional<Position> resume = {};
  /// The stored end of the snapshot, so that a restart takes another.
  bool snapshot = false;

  /// Holds all that either does.
  Hold with(const Hold& other) const;
  bool operator==(const Hold&) const = default;
};

/// How far a reconciler has come: as far as it has read, less what is held. It holds no lock.
class Holds {
 public:
  /// The keys of every revision up to `position` have been given their holds.
  void set_read(Position position) { read_ = position; }
  Revision read() const { return read_.revision; }

  /// Makes `held`, which began empty, into `wanted`.
  void change(Hold& held, const Hold& wanted);

  bool reconciled_through(Revision revision) const;
  /// What may be stored.
  Bookmark bookmark() const;

 private:
  struct ByRevision {
    bool operator()(Position left, Position right) const { return left.revision < right.revision; }
  };

  Position read_;
  // How many holds have each value.
  std::map<Revision, std::size_t> since_;
  std::map<Position, std::size_t, ByRevision> resume_;
  std::size_t snapshot_ = 0;
};

}  // namespace wakedb::detail
