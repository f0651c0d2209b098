#include "history/overdue.h"

#include <algorithm>

#include "history/expiry.h"
#include "history/retention.h"
#include "history/trim.h"
#include "os/attempt.h"

namespace wakedb::detail {
namespace {

void hide_through(Engine& engine, const State& state, Horizon due) {
  // A subscription learns from a table's floor that it was not shown a change, so none may sink.
  if (const auto hidden = engine.hidden()) due.raise_tables(*hidden);
  const bool is_logged = due == Horizon(state.view);
  engine.hide(is_logged ? nullptr : std::make_shared<const Horizon>(std::move(due)));
}

}  // namespace

void hide_overdue(Engine& engine) {
  if (!engine.hidden() && engine.directory().has_other_writer()) return;
  // Damage is for the reader that meets it to report.
  attempt([&] {
    const State state = engine.published_state();
    const std::optional<ClockWatch> watch = running_watch(engine, state);
    if (!watch) return;
    Horizon due = due_horizon(engine, state, [&] { return *watch; });
    if (const auto age = stored_policy(state.view).max_age) {
      const Revision aged = last_older_than(engine, state, *watch, *age);
      const auto slowest = slowest_consumer(state);
      due.raise_floor(slowest ? std::min(aged, slowest->position.revision) : aged);
    }
    hide_through(engine, state, std::move(due));
  });
}

void stop_hiding(Engine& engine) {
  if (!engine.hidden()) return;
  const State state = engine.published_state();
  hide_through(engine, state, Horizon(state.view));
}

}  // namespace wakedb::detail
