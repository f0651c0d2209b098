#include "serve/log_bounds.h"

#include <fmt/format.h>

#include <algorithm>

#include "inspect/revision_argument.h"
#include "serve/positions.h"
#include "serve/table_floors.h"

namespace wakedb::serve {

LogBounds::LogBounds(const Call& call, std::vector<std::string> tables)
    : reverse(call.flag("reverse")),
      database_(call.site.database),
      tables_(std::move(tables)),
      has_given_start_(call.query.has("after")) {
  const std::optional<Cursor> cursor = Cursor::of(call.query);
  const bool resumes = cursor && !reverse;
  // A later page no longer needs its start, but must still be of that history.
  if (resumes) position_after(database_, call.query);
  after = resumes ? cursor->revision : after_parameter(database_, call.query);
  // It refuses a start that is trimmed, or that this database never reached.
  if (resumes || has_given_start_) database_.read_log(after);
  const Snapshot now = database_.snapshot();
  const TableFloors floors(now, tables_);
  if (!resumes && !has_given_start_) after = tables_.empty() ? now.floor() : floors.lowest();
  start_ = after;
  floor_ = now.floor();
  table_floors_ = floors.json();
  to = now.revision();
  if (call.query.has("to")) to = std::min(to, inspect::after_argument(database_, call.query, "to"));
  end_ = to;
  if (cursor && reverse) to = std::min(to, cursor->revision);
  to = std::max(to, after);
}

std::optional<Cursor> LogBounds::cursor() const {
  if (empty()) return std::nullopt;
  return Cursor{.revision = reverse ? to : after};
}

void LogBounds::check_start() const {
  if (tables_.empty()) return;
  const TableFloors floors(database_.snapshot(), tables_);
  // With no start given, each table begins at its own floor.
  if (has_given_start_) floors.require_all(start_);
  floors.require_any(start_);
}

void LogBounds::check_progress() {
  if (!reverse || has_given_start_) check_start();
  if (!reverse) start_ = after;
}

std::string LogBounds::json_members() const {
  std::string json = fmt::format(R"("revision":{})", end_);
  // Of a run of transactions that have expired, only the last still has its chain.
  const Position end = end_ < floor_ ? Position() : database_.read_log(end_).position();
  if (end.chain != 0) json += R"(,"position":)" + position_json(end);
  return json + fmt::format(R"(,"floor":{},"table_floors":{})", floor_, table_floors_);
}

}  // namespace wakedb::serve
