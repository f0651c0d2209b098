#include "history/overdue.h"

#include <algorithm>

#include "history/expiry.h"
#include "history/retention.h"
#include "history/trim.h"
#include "os/attempt.h"

namespace wakedb::detail {
namespace {

/// The logged horizon, with the tables' floors that are hidden already. A subscription learns from
/// such a floor that it was not shown a change, so none may sink.
Horizon horizon_so_far(Engine& engine, const State& state) {
  Horizon horizon(state.view);
  if (const auto hidden = engine.hidden()) horizon.raise_tables(*hidden);
  return horizon;
}

void hide_through(Engine& engine, const State& state, Horizon due) {
  const bool is_logged = due == Horizon(state.view);
  engine.hide(is_logged ? nullptr : std::make_shared<const Horizon>(std::move(due)));
}

}  // namespace

void hide_overdue(Engine& engine) {
  // Damage is for the reader that meets it to report.
  attempt([&] {
    const State state = engine.published_state();
    const std::optional<ClockWatch> watch = running_watch(engine, state);
    if (!watch) return;
    // A writer at work is always a moment behind. One that has just opened may be far behind.
    const std::chrono::seconds grace(engine.directory().has_other_writer() ? 10 : 0);
    Horizon due = horizon_so_far(engine, state);
    raise_by_age(due, engine, state, [&] { return *watch; }, grace);
    if (const auto age = stored_policy(state.view).max_age) {
      const Revision aged = last_older_than(engine, state, *watch, *age, grace);
      const auto slowest = slowest_consumer(state);
      due.raise_floor(slowest ? std::min(aged, slowest->position.revision) : aged);
    }
    hide_through(engine, state, std::move(due));
  });
}

void keep_hiding(Engine& engine) {
  if (engine.hidden() || !engine.directory().has_other_writer()) hide_overdue(engine);
}

void stop_hiding(Engine& engine) {
  if (!engine.hidden()) return;
  const State state = engine.published_state();
  hide_through(engine, state, horizon_so_far(engine, state));
}

}  // namespace wakedb::detail
