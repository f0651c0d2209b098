#pragma once

#include <wakedb/log.h>

#include <span>

#include "program/output.h"

namespace wakedb::cli {

/// Prints a transaction with those of its changes that are given: a JSON line, or for people a
/// heading and a diff.
void print_transaction(program::Output& output, const Transaction& transaction,
                       std::span<const Change> changes, Hide hide);

}  // namespace wakedb::cli
