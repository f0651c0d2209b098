#pragma once

#include <wakedb/database.h>

#include <string_view>

#include "commands.h"

namespace wakedb::cli {

// The parameters that several commands share, and what they mean.

inline constexpr Parameter database_operand{.name = "DB", .help = "The database's directory"};
inline constexpr Parameter table_operand{.name = "TABLE", .help = "A table's stored name"};
inline constexpr Parameter key_operand{
    .name = "KEY", .help = "Each part of the primary key", .repeated = true};
inline constexpr Parameter at_option{
    .name = "--at", .value = "REV", .help = "As it was at this revision or time"};
inline constexpr Parameter after_option{
    .name = "--after", .value = "REV", .help = "Start after a revision, a time or \"now\""};
inline constexpr Parameter to_option{
    .name = "--to", .value = "REV", .help = "End with this revision or time"};
inline constexpr Parameter timeout_option{
    .name = "--timeout",
    .value = "D",
    .help = "Give up after waiting this long for another writer"};
inline constexpr Parameter reveal_flag{.name = "--reveal", .help = "Show secret fields too"};
inline constexpr Parameter csv_flag{.name = "--csv", .help = "Print CSV, for a spreadsheet"};
inline constexpr Parameter table_option{
    .name = "--table", .value = "T", .help = "Only changes to this table", .repeated = true};
inline constexpr Parameter type_option{
    .name = "--type", .value = "T", .help = "Only this message type", .repeated = true};
inline constexpr Parameter actor_option{
    .name = "--actor", .value = "A", .help = "Only this actor", .repeated = true};
inline constexpr Parameter reposition_flag{
    .name = "--reposition", .help = "Move an existing --consumer to where a new one would start"};

Database open_to_read(const Arguments& arguments);
/// These two are for commands that have a --timeout.
Database open_to_write(const Arguments& arguments, Durability durability);
/// It takes on the durability of the programs that are running.
Database open_to_manage(const Arguments& arguments);

/// The value of an option, or nothing if it was not given. It views `arguments`.
std::string_view text_or_empty(const Arguments& arguments, std::string_view name);

Hide hidden_fields(const Arguments& arguments);

/// Whether --csv was given. Throws UsageError if --json was too.
bool wants_csv(const Arguments& arguments);
/// On a terminal, control characters are escaped.
void print_csv_line(Output& output, std::string_view line);

}  // namespace wakedb::cli
