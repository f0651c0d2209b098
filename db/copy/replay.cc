#include <fmt/format.h>
#include <wakedb/admin.h>
#include <wakedb/replica.h>

#include "copy/base_copy.h"
#include "copy/bookkeeping_copy.h"
#include "copy/erasure.h"
#include "handle.h"
#include "history/time_search.h"
#include "log/syncer.h"
#include "migrate/create.h"
#include "os/attempt.h"
#include "txn/engine.h"
#include "txn/positions.h"
#include "txn/spare_schemas.h"
#include "verify/bare_log.h"

namespace wakedb {
namespace detail {
namespace {

/// How much of the source to replay.
struct Plan {
  Revision last = 0;
  Place end = 0;
  /// What keeps it from going as far as was asked.
  std::optional<std::string> damage;
  /// The last in the source, or 0.
  Revision last_erasure = 0;
};

/// Empty if the log has lost some of its history.
std::optional<Plan> make_plan(BareLog& log, const ReplayOptions& options, Meter& meter) {
  Plan plan;
  const auto to = options.to ? options.to->revision() : std::nullopt;
  std::optional<TimeSearch> by_time;
  if (const auto time = options.to ? options.to->time() : std::nullopt) by_time.emplace(*time);
  bool passed_target = false;
  const BareLog::Survey survey = log.survey(meter, 0.1, [&](const Head& head) {
    passed_target = head.revision > to.value_or(UINT64_MAX);
    if (by_time) by_time->add(head);
    if (!passed_target) plan = {head.revision, head.end, std::nullopt};
  });
  if (!log.has_all_history(survey)) return std::nullopt;
  log.require_beginning(survey);
  if (by_time) {
    const Head found = by_time->result().value_or(Head());
    plan = {found.revision, found.end, std::nullopt};
    passed_target = found.revision < survey.head.revision;
  }
  if (plan.end == 0) {
    throw Error(ErrorCode::not_found, "the database did not exist yet at that time");
  }
  if (passed_target || to == plan.last) return plan;
  plan.damage = survey.damage;
  if (!plan.damage && to) check_reached(survey.head, *to);
  return plan;
}

/// Whether append_record() failed because of the record, and not of the database that it writes.
bool is_refusal(ErrorCode code) {
  return code == ErrorCode::other_history || code == ErrorCode::invalid_argument ||
         code == ErrorCode::unique_violation || code == ErrorCode::limit_exceeded;
}

/// Appends the records through the plan's last, and all the bookkeeping that comes before the next.
/// Shortens the plan if a record is refused.
void append_all(Segments& source, Place from, const Database& target, Plan& plan, Meter& meter) {
  meter.begin(0.99, from, plan.end);
  Revision next = target.revision() + 1;
  for (FrameReader frames(source, from); frames.place() < plan.end;) {
    // What lies past the last record need not be sound.
    const Frame frame = frames.skim(next);
    if (!frame.record.empty() && next > plan.last) return;
    if (!frame.intact()) report_bad_frame(*frames.segment(), frame.place, next);
    try {
      if (!frame.record.empty()) append_record(target, frame.record);
    } catch (const Error& error) {
      if (!is_refusal(error.code())) throw;
      plan.last = next - 1;
      plan.damage = fmt::format("the log is damaged at revision {}: {}", next, error.what());
      return;
    }
    if (!frame.record.empty()) ++next;
    if (!frame.bookkeeping.empty())
      copy_bookkeeping(frame.bookkeeping, next <= plan.last_erasure, Handle::engine_of(target));
    meter.reach(frame.end);
  }
}

[[noreturn]] void report_loss(BareLog& log, const Plan& plan, const std::string& target) {
  const Revision seen = log.last_revision_seen();
  throw Error(ErrorCode::damaged,
              fmt::format("{}. {} is a whole database of revisions 0 to {}; {} could not be saved",
                          without_next_step(*plan.damage), target, plan.last,
                          seen > plan.last + 1
                              ? fmt::format("revisions {} to at least {}", plan.last + 1, seen)
                              : fmt::format("any revision from {} on", plan.last + 1)));
}

/// How to open the new database. Nobody sees it before it is closed, which syncs it.
Options for_building(Options options) {
  options.read_only = false;
  options.durability = Durability::buffered;
  options.max_unfolded_bytes = std::min(options.max_unfolded_bytes, 2 * bulk_fold_bytes);
  return options;
}

void complete(NewDatabase& made, const Database& database, Meter& meter) {
  const StoreView last = Handle::engine_of(database).published_state().view;
  database.close();
  keep_spare_schemas(made.location(), last);
  made.finish();
  meter.finish();
}

/// The copy should hold nothing that the source could still lose.
void sync_source(BareLog& log, Place end, Options options) {
  options.read_only = true;
  Directory directory(log.location().path, options);
  Segments& segments = log.segments();
  if (directory.alone()) {
    // It may be on read-only media. If not, whoever opens it next rewrites what was unsynced.
    attempt(
        [&] { segments.open(*segments.containing(end - 1), FileSystem::Access::read)->sync(); });
  } else {
    // Linux may tell only this sync that a write failed, and the writers must hear of it too.
    directory.open_gate();
    Syncer(directory, segments).sync_before_writing(end);
  }
}

Plan replay_from_beginning(BareLog& log, Plan plan, const std::string& target,
                           const Options& options, Meter& meter) {
  sync_source(log, plan.end, options);
  const auto made = NewDatabase::copy_of(log.location(), target, options);
  FrameReader frames(log.segments(), 0);
  const Frame first = frames.next(0);
  made->start_log({.record = first.record});
  const Database database = Handle::wrap(made->open(options));
  append_all(log.segments(), first.end, database, plan, meter);
  complete(*made, database, meter);
  return plan;
}

/// What the log has lost comes from the source's tables, so the source must open.
Plan replay_from_base(const std::string& source, const std::string& target,
                      const ReplayOptions& options, Meter& meter) {
  HeldDatabase held(source, options.database, HeldDatabase::Use::replay);
  const Head& head = held.state().head;
  const RevisionOrTime to = options.to.value_or(head.revision);
  Plan plan{to.revision().value_or(head.revision), head.end, std::nullopt,
            last_erasure(held.state().view)};
  if (const auto time = to.time()) {
    plan.last = std::min(plan.last, find_revision(held.engine(), held.state(), *time));
  }
  check_reached(head, plan.last);
  check_readable(head, plan.last);
  if (!options.without_expired_tables) check_tables_reach(held, plan.last);
  held.engine().syncer().sync_through(head.end);

  const Options building = for_building(options.database);
  const auto made = NewDatabase::copy_of(held.engine().location(), target, building);
  const CopiedBase base = copy_base(held, *made, plan.last, building);
  // The rows of the base were found in the live files, and its log in those that are held.
  if (last_erasure(held.engine().published_state().view) != last_erasure(held.state().view)) {
    throw Error(ErrorCode::conflict,
                fmt::format("something was forgotten in {} during the replay: try again", source));
  }
  const Database database = Handle::wrap(made->open(building));
  // Transactions that have expired together cannot be told apart.
  plan.last = std::max(plan.last, base.revision);
  append_all(held.segments(), base.next, database, plan, meter);
  if (!base.erased_later.empty()) {
    Engine::Writer writer(Handle::engine_of(database));
    log_erasure(Handle::engine_of(database), writer, {base.erased_later},
                {.actor = "replay", .reason = "repeats a later erasure of the source"});
    ++plan.last;
  }
  complete(*made, database, meter);
  return plan;
}

Revision replay_log(const std::string& source, const std::string& target,
                    const ReplayOptions& options) {
  Options reading = options.database;
  check_options(reading);
  reading.read_only = true;
  const Place synced = synced_according_to_tables(source, reading);
  bool has_overdue = false;
  // The log alone may do for a database that will not open.
  attempt([&] {
    has_overdue = Handle::engine_of(Database::open(source, reading)).hidden() != nullptr;
  });
  BareLog log(Directory(source, reading), synced);
  Meter meter(options.progress);
  const std::optional<Plan> whole = make_plan(log, options, meter);
  // Only the first way can save what comes before damage.
  const Plan plan = whole && (!has_overdue || whole->damage)
                        ? replay_from_beginning(log, *whole, target, for_building(reading), meter)
                        : replay_from_base(source, target, options, meter);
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
