#include <fmt/format.h>
#include <wakedb/consumer.h>

#include "inspect/consumer_json.h"
#include "parameters.h"
#include "text_table.h"

namespace wakedb::cli {
namespace {

void print_for_people(Output& output, const std::vector<ConsumerStatus>& consumers) {
  if (consumers.empty()) return output.line("no consumers");
  TextTable table(output, {{.title = "name", .style = Style::cyan},
                           {.title = "kind"},
                           {.title = "revision", .style = Style::yellow, .right_aligned = true},
                           {.title = "lag", .right_aligned = true},
                           {.title = "failing", .right_aligned = true},
                           {.title = "state"}});
  for (const ConsumerStatus& consumer : consumers) {
    table.add({consumer.name, inspect::kind_of(consumer),
               std::to_string(consumer.position.revision), std::to_string(consumer.lag),
               std::to_string(consumer.failures.size()),
               fmt::format("{}{}{}", consumer.active ? "active" : "stopped",
                           consumer.in_snapshot ? ", in its snapshot" : "",
                           consumer.trimmed ? ", trimmed" : "")});
  }
  table.flush();

  for (const ConsumerStatus& consumer : consumers) {
    if (consumer.failures.empty()) continue;
    output.line("\nFailing in " + output.styled(Style::cyan, consumer.name) + ":");
    TextTable keys(output, {{.title = "key"},
                            {.title = "status"},
                            {.title = "attempts", .right_aligned = true},
                            {.title = "next retry"},
                            {.title = "last error", .style = Style::red}});
    for (const KeyFailure& failure : consumer.failures) {
      keys.add({failure.key, inspect::status_of(failure), std::to_string(failure.attempts),
                failure.retry_at ? to_string(*failure.retry_at) : "", failure.reason});
    }
    keys.flush();
  }
}

void drop(const Arguments& arguments) {
  const Database database = open_to_manage(arguments);
  const std::string& name = arguments.text("--drop");
  if (!drop_consumer(database, name)) {
    throw Error(ErrorCode::not_found, fmt::format("there is no consumer '{}'", name));
  }
  database.close();
}

void list_or_drop(const Arguments& arguments, Output& output) {
  if (arguments.has("--drop")) return drop(arguments);
  const std::vector<ConsumerStatus> consumers = consumer_statuses(open_to_read(arguments));
  if (output.for_people()) return print_for_people(output, consumers);
  for (const ConsumerStatus& consumer : consumers) output.line(inspect::consumer_json(consumer));
}

}  // namespace

Command consumers_command() {
  return {.name = "consumers",
          .summary = "List consumers and reconcilers, with their lag and failing keys",
          .details =
              "Each one keeps the log after its revision from being trimmed, until it is\n"
              "dropped. One that is active cannot be dropped.",
          .parameters = {database_operand,
                         {.name = "--drop", .value = "NAME", .help = "Forget this consumer"},
                         timeout_option},
          .examples = {"wakedb consumers state", "wakedb consumers state --drop audit"},
          .run = list_or_drop};
}

}  // namespace wakedb::cli
