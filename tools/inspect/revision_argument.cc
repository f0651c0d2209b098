#include "inspect/revision_argument.h"

#include <fmt/format.h>
#include <wakedb/detail/moment.h>

namespace wakedb::inspect {

std::optional<RevisionOrTime> revision_or_time(const program::Arguments& arguments,
                                               std::string_view name) {
  const std::string& text = arguments.text(name);
  if (text == "now") return std::nullopt;
  if (const auto revision = program::parse_whole_number(text)) return *revision;
  if (const auto time = parse_time(text)) return *time;
  if (const std::string doubt = detail::doubt_about_moment(text); !doubt.empty()) {
    throw program::UsageError(fmt::format("{}: {}", name, doubt));
  }
  throw program::UsageError(fmt::format("{} takes a revision, or a time such as {}, not \"{}\"",
                                        name, detail::moment_examples, text));
}

Revision revision_argument(const Database& database, const program::Arguments& arguments,
                           std::string_view name) {
  const auto given = revision_or_time(arguments, name);
  return given ? database.revision_at(*given) : database.revision();
}

std::optional<Revision> optional_revision(const Database& database,
                                          const program::Arguments& arguments,
                                          std::string_view name) {
  if (!arguments.has(name)) return std::nullopt;
  return revision_argument(database, arguments, name);
}

Revision after_argument(const Database& database, const program::Arguments& arguments,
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

}  // namespace wakedb::inspect
