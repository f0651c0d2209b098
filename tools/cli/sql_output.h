#pragma once

#include "program/output.h"
#include "sql/connection.h"

namespace wakedb::cli {

/// Runs a statement, and prints its rows: as CSV, as a table for people, or as JSON objects.
void print_result(program::Output& output, sql::Statement& statement, bool is_csv);

}  // namespace wakedb::cli
