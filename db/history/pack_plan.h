#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "history/sieve.h"
#include "log/segment.h"

namespace wakedb::detail {

struct PackLimits {
  /// Whether a pack that is being written should end with the file that it has just taken.
  bool is_enough(std::uint64_t bytes, const PackSummary& pack) const;
  /// Whether a pack is too large to gain from being joined with others.
  bool is_full(const LogFile& pack) const { return is_enough(2 * pack.disk_bytes, *pack.pack); }

  /// The background waits until it has this much to pack.
  std::uint64_t unpacked_bytes = 0;
  std::uint64_t file_bytes = 0;
};

/// Neighbouring files to write as one pack. It takes those up to `least_end`, and then goes on
/// towards `end` until it has enough.
struct PackJob {
  Place start = 0;
  Place least_end = 0;
  Place end = 0;
  /// That of the first record from `start` on, unless a trim has passed it.
  Revision next_revision = 0;
};

/// Chooses the next job. A pack that must lose something comes first, and the oldest of those.
class PackPlan {
 public:
  /// See Segments::packs() for `afresh`.
  PackPlan(Segments& log, bool afresh, Place floor_place, const Sieve& sieve,
           const PackLimits& limits);

  /// One that is worth the background's time. It may take segments that end by `end`.
  std::optional<PackJob> due_job(Place end) const;
  /// One that makes the log up to `end` any smaller or cleaner. The sieve has been through all that
  /// comes before `sifted`.
  std::optional<PackJob> any_job(Place sifted, Place end) const;

 private:
  using Packs = std::span<const LogFile>;

  std::optional<PackJob> segments_job(Place end, std::uint64_t least_bytes) const;
  /// Each run of neighbouring packs that are not full.
  std::vector<Packs> small_runs() const;

  Segments& log_;
  const Place floor_place_;
  const Sieve& sieve_;
  const PackLimits& limits_;
  const std::shared_ptr<const std::vector<LogFile>> listed_;
  /// Those that a trim is not about to remove.
  Packs packs_;
};

}  // namespace wakedb::detail
