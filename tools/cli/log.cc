#include <wakedb/log_query.h>

#include "history_gaps.h"
#include "log_consumer.h"
#include "log_listing.h"
#include "log_range.h"
#include "parameters.h"

namespace wakedb::cli {
namespace {

void check_log_usage(const Arguments& arguments) {
  if (arguments.has("--reverse") &&
      (arguments.has(follow_flag.name) || arguments.has("--consumer"))) {
    throw UsageError("--reverse starts from the end, so it cannot go with --follow or --consumer");
  }
  if (arguments.has(reposition_flag.name) && !arguments.has("--consumer")) {
    throw UsageError("--reposition moves a consumer, so it needs --consumer");
  }
}

void print_log(const Arguments& arguments, Output& output) {
  check_log_usage(arguments);
  if (arguments.has("--consumer")) return print_log_as_consumer(arguments, output);
  const Database database = open_to_read(arguments);
  const LogRange range(database, arguments);
  LogFilter filter = listing_filter(arguments);
  filter.tables = arguments.all(table_option.name);
  filter.after = range.after();
  filter.to = range.to();
  LogQuery query(database, filter);
  report_expired_changes(database, arguments, range.after());
  for (LogListing listing(arguments, output); !listing.is_full();) {
    const std::optional<LogEntry> entry = range.next(query, [&] { output.flush(); });
    if (!entry) break;
    listing.add(*entry);
  }
  output.flush();
}

}  // namespace

Command log_command() {
  std::vector<Parameter> parameters = with_listing_parameters({database_operand, table_option});
  parameters.insert(
      parameters.end(),
      {follow_flag,
       {.name = "--consumer", .value = "NAME", .help = "Store the position under this name"},
       reposition_flag,
       timeout_option});
  return {.name = "log",
          .summary = "Print transactions and their changes, oldest first",
          .details =
              "A time stands for the last revision at or before it.\n\n"
              "A --consumer resumes where it left off, and the log is kept until it has read it.\n"
              "Its position passes a transaction only once that has been read from the pipe, or\n"
              "is on the disk if the output is a file. --after says where a new name starts.",
          .parameters = std::move(parameters),
          .examples = {"wakedb log state --table tasks --actor ana",
                       "wakedb log state --field owner --after '7d ago' --csv",
                       "wakedb log state --reverse --limit 10",
                       "wakedb log state --consumer audit --follow"},
          .run = print_log};
}

}  // namespace wakedb::cli
