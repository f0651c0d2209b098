#include "history/log_walk.h"

#include "history/record_finder.h"

namespace wakedb::detail {

void walk_log(
    Engine& engine, const State& now, Revision earlier, Revision later,
    const std::function<bool(const Frame&, const std::shared_ptr<const Segment>&)>& visit) {
  const FoundRecord found = find_record(engine, now, earlier, no_change);
  const Frame& first = found.frame();
  FrameReader frames(engine.segments(), first.end);
  try {
    for (Revision next = record_in(first.record).revision() + 1; next <= later;) {
      const Frame frame = frames.next(next);
      if (frame.record.empty()) continue;
      const format::Record& record = record_in(frame.record);
      if (first_revision_of(record) > next) report_broken_chain(*frames.segment(), next);
      // A trim leaves a stand-in for its floor.
      if (record.first_revision()) blame_trim(engine, earlier);
      if (!visit(frame, frames.segment())) return;
      next = record.revision() + 1;
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::damaged) blame_trim(engine, earlier);
    throw;
  }
}

}  // namespace wakedb::detail
