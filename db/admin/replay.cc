#include <fmt/core.h>
#include <wakedb/admin.h>

#include "admin/bare_log.h"
#include "admin/create.h"
#include "txn/engine.h"
#include "txn/positions.h"

namespace wakedb {
namespace detail {
namespace {

/// How much of the source to replay.
struct Plan {
  Revision last = 0;
  Place end = 0;
  /// What keeps it from going as far as was asked.
  std::optional<std::string> damage;
};

Plan make_plan(BareLog& log, const ReplayOptions& options, Meter& meter) {
  Plan plan;
  bool passed_target = false;
  const BareLog::Survey survey = log.survey(meter, 0.1, [&](const Head& head) {
    passed_target =
        head.revision > options.to.value_or(UINT64_MAX) ||
        (options.to_time && head.time_microseconds > options.to_time->time_since_epoch().count());
    if (!passed_target) plan = {head.revision, head.end, std::nullopt};
  });
  log.require_beginning(survey, "a replay");
  if (plan.end == 0) {
    throw Error(ErrorCode::not_found, "the database did not exist yet at that time");
  }
  if (passed_target || options.to == plan.last) return plan;
  plan.damage = survey.damage;
  if (!plan.damage && options.to) check_reached(survey.head, *options.to);
  return plan;
}

/// Whether append_record() failed because of the record, and not of the database that it writes.
bool is_refusal(ErrorCode code) {
  return code == ErrorCode::other_history || code == ErrorCode::invalid_argument ||
         code == ErrorCode::unique_violation || code == ErrorCode::limit_exceeded;
}

/// Shortens the plan if a record is refused.
void append_all(BareLog& log, const Database& target, Plan& plan, Meter& meter) {
  meter.begin(0.99, 0, plan.end);
  FrameReader frames(log.segments(), 0);
  frames.skim(0);
  for (Revision next = 1; next <= plan.last;) {
    const Frame frame = frames.next(next);
    if (frame.record.empty()) continue;
    try {
      append_record(target, frame.record);
    } catch (const Error& error) {
      if (!is_refusal(error.code())) throw;
      plan.last = next - 1;
      plan.damage = fmt::format("the log is damaged at revision {}: {}", next, error.what());
    }
    ++next;
    meter.reach(frame.end);
  }
}

[[noreturn]] void report_loss(BareLog& log, const Plan& plan, const std::string& target) {
  const Revision seen = log.last_revision_seen();
  throw Error(ErrorCode::damaged,
              fmt::format("{}. {} is a whole database of revisions 0 to {}; {} could not be saved",
                          *plan.damage, target, plan.last,
                          seen > plan.last + 1
                              ? fmt::format("revisions {} to at least {}", plan.last + 1, seen)
                              : fmt::format("any revision from {} on", plan.last + 1)));
}

Revision replay_log(const std::string& source, const std::string& target,
                    const ReplayOptions& options) {
  Options opening = options.database;
  check_options(opening);
  opening.read_only = true;
  const Place synced = synced_according_to_tables(source, opening);
  BareLog log(Directory(source, opening), synced);
  Meter meter(options.progress);
  Plan plan = make_plan(log, options, meter);
  // The copy should hold nothing that the source could still lose. It may be on read-only media.
  attempt([&] {
    log.segments().open(*log.segments().containing(plan.end - 1), FileSystem::Access::read)->sync();
  });

  opening.read_only = false;
  // Nobody sees it before it is closed, which syncs it.
  opening.durability = Durability::buffered;
  opening.max_unfolded_bytes = std::min(opening.max_unfolded_bytes, 2 * bulk_fold_bytes);
  const auto made = NewDatabase::copy_of(log.location(), target, opening);
  made->start_log(FrameReader(log.segments(), 0).next(0).record);
  {
    const Database database = made->open(opening);
    append_all(log, database, plan, meter);
    database.close();
  }
  made->finish();
  meter.finish();
  if (plan.damage) report_loss(log, plan, target);
  return plan.last;
}

}  // namespace
}  // namespace detail

Revision replay(const std::string& source, const std::string& target,
                const ReplayOptions& options) {
  return detail::replay_log(source, target, options);
}

}  // namespace wakedb
