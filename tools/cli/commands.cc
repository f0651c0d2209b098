#include "commands.h"

namespace wakedb::cli {

program::Program wakedb_program() {
  return {
      .name = "wakedb",
      .summary = "An embedded state database with change-data-capture.",
      .commands = {init_command(),      schema_command(),    migrate_command(), apply_command(),
                   import_command(),    get_command(),       scan_command(),    sql_command(),
                   log_command(),       history_command(),   diff_command(),    revert_command(),
                   events_command(),    consumers_command(), wait_command(),    trim_command(),
                   retention_command(), pack_command(),      forget_command(),  stats_command(),
                   verify_command(),    digest_command(),    backup_command(),  replay_command(),
                   rebuild_command(),   compact_command(),   archive_command(), restore_command(),
                   serve_command(),     relay_command(),     follow_command(),  promote_command(),
                   rejoin_command()}};
}

}  // namespace wakedb::cli
