#pragma once

#include <wakedb/database.h>

#include <optional>
#include <string_view>

#include "program/arguments.h"

namespace wakedb::inspect {

/// A REV parameter as it was typed, or empty for "now". Throws UsageError for anything else.
std::optional<RevisionOrTime> revision_or_time(const program::Arguments& arguments,
                                               std::string_view name);

/// The revision that a REV parameter gives: a number, "now", or the last one at or before a
/// time. Throws UsageError for anything else, and what Database::revision_at() throws.
Revision revision_argument(const Database& database, const program::Arguments& arguments,
                           std::string_view name);

/// The same, or empty if it was not given.
std::optional<Revision> optional_revision(const Database& database,
                                          const program::Arguments& arguments,
                                          std::string_view name);

/// The same for where reading the log starts, which by default is the floor.
Revision after_argument(const Database& database, const program::Arguments& arguments,
                        std::string_view name);

}  // namespace wakedb::inspect
