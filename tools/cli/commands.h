#pragma once

#include "program/program.h"

namespace wakedb::cli {

using program::Arguments;
using program::Command;
using program::Output;
using program::Parameter;
using program::Style;
using program::UsageError;

program::Program wakedb_program();

// Each is in the file of its name, and is listed in commands.cc.
Command apply_command();
Command archive_command();
Command backup_command();
Command compact_command();
Command consumers_command();
Command diff_command();
Command digest_command();
Command events_command();
Command follow_command();
Command promote_command();
Command rejoin_command();
Command forget_command();
Command get_command();
Command history_command();
Command import_command();
Command init_command();
Command log_command();
Command migrate_command();
Command pack_command();
Command rebuild_command();
Command relay_command();
Command replay_command();
Command restore_command();
Command retention_command();
Command revert_command();
Command scan_command();
Command schema_command();
Command serve_command();
Command sql_command();
Command stats_command();
Command trim_command();
Command verify_command();
Command wait_command();

}  // namespace wakedb::cli
