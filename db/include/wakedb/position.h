#pragma once

#include <wakedb/error.h>

#include <cstdint>
#include <string>

namespace wakedb {

/// A revision, with the hash of the history that led to it. Keep one of these, rather than a bare
/// revision, to be told when a database was restored and has gone another way.
struct Position {
  Revision revision = 0;
  std::uint64_t chain = 0;

  bool operator==(const Position&) const = default;
};

/// How far a named consumer has read.
struct ConsumerPosition {
  std::string name;
  Position position;
};

namespace detail {
/// The position that stands for a snapshot at `position` whose rows are not all delivered, and the
/// other way round. Nothing can resume from it, since that would skip the rest of them.
inline Position flip_unfinished(Position position) { return {position.revision, ~position.chain}; }
}  // namespace detail

}  // namespace wakedb
