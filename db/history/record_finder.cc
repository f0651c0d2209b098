#include "history/record_finder.h"

#include <fmt/format.h>

#include "os/bytes.h"
#include "txn/positions.h"

namespace wakedb::detail {
namespace {

/// The last record, at or before `revision`, whose place is known.
std::pair<Revision, Place> nearest_mark(const State& state, Revision revision) {
  if (revision == state.head.revision) return {revision, state.head.record_place};
  const StoreCursor marks(state.view,
                          {make_key(spaces::marks), revision_key(spaces::marks, revision + 1)},
                          Direction::backward);
  if (!marks.valid()) {
    report_damaged_tables(
        fmt::format("the tables are damaged: they lack the place of revision {}", revision));
  }
  return {revision_in(marks.key()), from_bytes<Place>(marks.entry().data)};
}

}  // namespace

FoundRecord find_record(Engine& engine, const State& state, Revision revision) {
  check_readable(state.head, revision);
  auto [passing, place] = nearest_mark(state, revision);
  try {
    // Records follow one another without gaps, so those before the wanted one need only be counted.
    FrameReader frames(engine.segments(), place);
    while (true) {
      const Frame frame = frames.skim(passing);
      if (frame.record.empty() || passing++ < revision) continue;
      if (!frame.intact()) report_bad_frame(*frames.segment(), frame.place, revision);
      return {frame, frames.segment()};
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::damaged) blame_trim(engine, revision);
    throw;
  }
}

Revision last_revision_between(Engine& engine, const State& state, Revision low, Revision high,
                               const std::function<bool(const Frame&)>& test) {
  while (low < high) {
    const Revision middle = high - (high - low) / 2;
    if (test(find_record(engine, state, middle).frame)) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

void blame_trim(Engine& engine, Revision after) {
  const Revision floor = engine.published_state().head.floor;
  if (after < floor) report_trimmed(after, floor);
}

}  // namespace wakedb::detail
