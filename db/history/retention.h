#pragma once

#include <wakedb/retention.h>

#include "history/clock_watch.h"
#include "txn/engine.h"

namespace wakedb::detail {

RetentionPolicy stored_policy(const StoreView& view);
/// A trim frees whole files, and only folded ones. So no file, and no wait for a fold, should be
/// for more log than this.
std::uint64_t small_part_of(const RetentionPolicy& policy);
/// See Database::set_retention.
void store_policy(Engine& engine, const RetentionPolicy& policy);

/// Looks at the clock. What it learns is logged after a leap, and otherwise once an hour, so the
/// caller must not hold the writer lock.
ClockWatch watch_clock(Engine& engine, const State& state);
/// The same, but it logs nothing. Empty until a writer has looked at the clock for this very copy
/// of the database, so that ages do not run in a backup that is only read.
std::optional<ClockWatch> running_watch(Engine& engine, const State& state);
/// The last revision that is at least `age` and `grace` old by the time that `watch` believes, or
/// else the floor.
Revision last_older_than(Engine& engine, const State& state, const ClockWatch& watch,
                         std::chrono::seconds age, std::chrono::seconds grace = {});

/// Trims as far as the stored policy asks: by age at once, and by size if that frees a file.
void apply_policy(Engine& engine);

}  // namespace wakedb::detail
