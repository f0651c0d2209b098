#include "txn/positions.h"

#include <fmt/format.h>

namespace wakedb::detail {

void report_trimmed(Revision revision, Revision floor) {
  throw Error(
      ErrorCode::trimmed,
      fmt::format("revision {} was trimmed from the log, whose floor is {}", revision, floor),
      floor);
}

void check_readable(const Head& head, Revision revision) {
  if (revision < head.floor) report_trimmed(revision, head.floor);
  if (revision > head.revision) {
    throw Error(ErrorCode::other_history,
                fmt::format("revision {} belongs to another history: this database ends at {}",
                            revision, head.revision));
  }
}

void check_reached(const Head& head, Revision revision) {
  if (revision <= head.revision) return;
  throw Error(ErrorCode::not_found, fmt::format("there is no revision {}: the database ends at {}",
                                                revision, head.revision));
}

void check_chain(Position position, std::uint64_t chain) {
  if (position.chain == chain) return;
  if (flip_unfinished(position).chain == chain) {
    throw Error(ErrorCode::other_history,
                "this position was taken before the last batch of a snapshot, so resuming from it "
                "would skip rows: start from a new snapshot");
  }
  throw Error(ErrorCode::other_history,
              fmt::format("this position belongs to another history: the database has a different "
                          "revision {}, so it may have been restored",
                          position.revision));
}

}  // namespace wakedb::detail
