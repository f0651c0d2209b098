#include "log_range.h"

#include <algorithm>
#include <limits>

#include "inspect/revision_argument.h"
#include "notice.h"
#include "parameters.h"

namespace wakedb::cli {

LogRange::LogRange(const Database& database, const Arguments& arguments) {
  const bool follow = arguments.has(follow_flag.name);
  if (follow) {
    // Stopping takes no time, unless the reader of the output has stalled.
    signal_.emplace(
        program::StopSignal::Options{.grace = std::chrono::seconds(5), .on_closed_output = true});
  }
  after_ = inspect::after_argument(database, arguments, after_option.name);
  to_ = follow ? std::numeric_limits<Revision>::max() : database.revision();
  if (!arguments.has(to_option.name)) return;

  const std::optional<Time> end = parse_time(arguments.text(to_option.name));
  if (follow && end && *end > database.clock().now()) {
    throw UsageError("with --follow, --to takes a revision or a time that has passed");
  }
  to_ = std::min(to_, inspect::revision_argument(database, arguments, to_option.name));
}

Arguments without_after(const Arguments& arguments) {
  Arguments::Values values;
  values[std::string(after_option.name)] = {};
  for (const std::string_view name : {to_option.name, follow_flag.name}) {
    values[std::string(name)] = arguments.all(name);
  }
  return Arguments(std::move(values));
}

void stand_by_or_refuse(std::string_view command, const std::string& consumer,
                        const Arguments& arguments) {
  if (!arguments.has(follow_flag.name)) {
    throw Error(ErrorCode::busy, "another instance of consumer '" + consumer +
                                     "' is active; with --follow, this one would stand by");
  }
  notice(command, "another instance is active: standing by");
}

}  // namespace wakedb::cli
