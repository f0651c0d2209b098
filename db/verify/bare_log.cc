#include "verify/bare_log.h"

#include <fmt/format.h>

#include <algorithm>

#include "migrate/record_check.h"
#include "os/attempt.h"
#include "store/page_check.h"
#include "txn/engine.h"
#include "verify/log_map.h"

namespace wakedb::detail {
namespace {

/// As the end of a log, it has a walk go on until it meets the damage.
constexpr Place unknown_end = UINT64_MAX;

}  // namespace

Place synced_according_to_tables(const std::string& path, const Options& options) {
  Options reading = options;
  reading.read_only = true;
  Place folded = 0;
  attempt([&] {
    check_pages(path, options);
    Directory directory(path, reading);
    const Location& location = directory.location();
    const Checkpoint tables(location, location / names::tables, reading, directory.take_freeze());
    folded = CheckpointReader(tables).reach();
  });
  return folded;
}

BareLog::BareLog(const Directory& directory, Place synced)
    : location_(directory.location()), segments_(location_), start_(first_place()) {
  if (!directory.alone()) {
    Engine::publish_beneath_own_write(directory);
    end_.end = directory.control().published;
    return;
  }
  synced = std::max({start_, synced, directory.synced_before()});
  try {
    end_ = find_log_end(segments_, synced, 0, synced);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::damaged) throw;
    end_.end = unknown_end;
  }
}

Place BareLog::first_place() const {
  const std::vector<Place> starts = segments_.list();
  return starts.empty() ? 0 : starts.front();
}

BareLog::Survey BareLog::survey(Meter& meter, double share,
                                const std::function<void(const Head&)>& visit) {
  while (!hold_segments(segments_, start_, end_.end) && first_place() != start_) {
    start_ = first_place();
    overtaken_ = true;
  }
  const std::vector<Place> starts = segments_.list();
  meter.begin(share, start_, end_.end != unknown_end || starts.empty() ? end_.end : starts.back());
  Survey found = walk_from(start_, meter, visit);
  if (!found.damage) return found;
  // The trim that makes it harmless comes later in the log.
  const LogMap map = map_log(segments_, end_.end);
  if (map.head.floor == 0) return found;
  if (const Place sound = map.sound_from(); map.is_sound_from_floor() && sound > found.head.end) {
    const ProgressFunction silent;
    Meter unseen(silent);
    found = walk_from(sound, unseen, {});
  }
  found.head.floor = map.head.floor;
  return found;
}

BareLog::Survey BareLog::walk_from(Place start, Meter& meter,
                                   const std::function<void(const Head&)>& visit) {
  LogWalk walk(segments_, {.end = start}, end_.end);
  while (true) {
    try {
      const auto frame = walk.next();
      if (!frame) return {walk.head(), std::nullopt};
      has_holes_ = has_holes_ || shows_holes(*frame);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::damaged) throw;
      return {walk.head(), error.what()};
    }
    if (visit) visit(walk.head());
    meter.reach(walk.head().end);
  }
}

void BareLog::require_beginning(const Survey& survey) const {
  if (start_ == 0 && survey.head.started()) return;
  report_damaged_log(survey.damage.value_or(
      fmt::format("the log is damaged at revision 0: {} is missing", segments_.path_of(0))));
}

Revision BareLog::last_revision_seen() {
  std::vector<Place> starts = segments_.list();
  for (; !starts.empty(); starts.pop_back()) {
    Revision last = 0;
    attempt([&] {
      const auto segment = segments_.containing(starts.back());
      if (segment->pack) last = segment->pack->summary().last_revision;
      for (Place place = segment->first_frame(); !segment->pack && place < segment->end;
           place += 8) {
        const auto frame = frame_at(*segment, place);
        if (!frame || frame->record.empty() || !frame->intact()) continue;
        last = checked_record(frame->record).revision();
      }
    });
    if (last > 0) return last;
  }
  return 0;
}

}  // namespace wakedb::detail
