#pragma once

#include <wakedb/error.h>

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "commands.h"
#include "nats/connection.h"
#include "nats/retry.h"

namespace wakedb::cli {

// What the commands that use NATS share.

/// The operand, the stream, the command's `own` options, and then those of the connection.
std::vector<Parameter> with_nats_parameters(const Parameter& operand,
                                            const std::vector<Parameter>& own);

/// Throws UsageError for a bad name or URL, and Error for a file that cannot be read.
nats::Address nats_address(const Arguments& arguments);
/// What --consumer says, or else relay-S.
std::string relay_name(const Arguments& arguments);
nats::Supervision nats_supervision(const Arguments& arguments, std::stop_token stop);

/// Prints the revision that the command has come to, if any. Throws if that falls short of `to`.
void print_reached(Output& output, std::optional<Revision> reached, std::optional<Revision> to);

}  // namespace wakedb::cli
