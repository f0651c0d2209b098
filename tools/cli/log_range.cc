#include "log_range.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace wakedb::cli {

std::optional<RevisionOrTime> revision_or_time(const Arguments& arguments, std::string_view name) {
  const std::string& text = arguments.text(name);
  if (text == "now") return std::nullopt;
  if (const auto revision = program::parse_whole_number(text)) return *revision;
  if (const auto time = parse_time(text)) return *time;
  throw UsageError(fmt::format(
      "{} takes a revision, or a time such as 2026-12-25T10:00:00Z, not \"{}\"", name, text));
}

Revision revision_argument(const Database& database, const Arguments& arguments,
                           std::string_view name) {
  const auto given = revision_or_time(arguments, name);
  return given ? database.revision_at(*given) : database.revision();
}

std::optional<Revision> optional_revision(const Database& database, const Arguments& arguments,
                                          std::string_view name) {
  if (!arguments.has(name)) return std::nullopt;
  return revision_argument(database, arguments, name);
}

Revision after_argument(const Database& database, const Arguments& arguments,
                        std::string_view name) {
  if (!arguments.has(name)) return database.snapshot().floor();
  try {
    return revision_argument(database, arguments, name);
  } catch (const Error& error) {
    // Everything comes after a time at which the database did not exist yet.
    if (error.code() != ErrorCode::not_found) throw;
    return 0;
  }
}

LogRange::LogRange(const Database& database, const Arguments& arguments) {
  const bool follow = arguments.has(follow_flag.name);
  if (follow) {
    // Stopping takes no time, unless the reader of the output has stalled.
    signal_.emplace(
        program::StopSignal::Options{.grace = std::chrono::seconds(5), .on_closed_output = true});
  }
  after_ = after_argument(database, arguments);
  to_ = follow ? std::numeric_limits<Revision>::max() : database.revision();
  if (!arguments.has(to_option.name)) return;

  const std::optional<Time> end = parse_time(arguments.text(to_option.name));
  if (follow && end && *end > database.clock().now()) {
    throw UsageError("with --follow, --to takes a revision or a time that has passed");
  }
  to_ = std::min(to_, revision_argument(database, arguments, to_option.name));
}

}  // namespace wakedb::cli
