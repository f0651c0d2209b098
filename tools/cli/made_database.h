#pragma once

#include <wakedb/database.h>

#include <optional>
#include <string>
#include <string_view>

#include "commands.h"

namespace wakedb::cli {

/// Tells that `command` has made `target` as of `revision`, and why if that is later than asked.
void print_made_database(Output& output, std::string_view command, const std::string& target,
                         const std::optional<RevisionOrTime>& asked, Revision revision);

}  // namespace wakedb::cli
