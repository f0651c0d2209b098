#include <fmt/format.h>
#include <wakedb/consumer.h>

#include "inspect/consumer_json.h"
#include "inspect/revision_argument.h"
#include "parameters.h"

namespace wakedb::cli {
namespace {

// Long enough for a consumer that was started just now, and short enough for a mistyped name.
constexpr std::chrono::seconds time_to_appear(2);

Error why_not(const Database& database, const std::string& name, Revision revision) {
  const std::optional<ConsumerStatus> status = consumer_status(database, name);
  if (!status) return {ErrorCode::not_found, fmt::format("there is no consumer '{}'", name)};
  std::string message =
      fmt::format("timed out waiting for revision {}: '{}' is {} at revision {}{}", revision, name,
                  status->active ? "active" : "stopped", status->position.revision,
                  status->in_snapshot ? ", in its snapshot" : "");
  for (const KeyFailure& failure : status->failures) {
    if (failure.since > revision) continue;
    message += fmt::format(", and key \"{}\" is failing: {}", failure.key, failure.reason);
    break;
  }
  return {ErrorCode::timed_out, message};
}

void wait_until_handled(const Arguments& arguments, Output& output) {
  const auto timeout = arguments.duration("--timeout");
  const Wait wait = timeout ? Wait(*timeout) : Wait();
  const Database database = open_to_read(arguments);
  const std::string& name = arguments.text("NAME");
  const Revision revision = arguments.has("--revision")
                                ? inspect::revision_argument(database, arguments, "--revision")
                                : database.revision();
  const auto exists = [&](const Snapshot& now) { return now.consumer_position(name).has_value(); };
  const bool worth_waiting = wait.timeout || database.wait_until(exists, time_to_appear);
  if (!worth_waiting || !wait_for_consumer(database, name, revision, wait)) {
    throw why_not(database, name, revision);
  }
  if (output.for_people()) return;
  // It may have been dropped since.
  if (const auto status = consumer_status(database, name))
    output.line(inspect::consumer_json(*status));
}

}  // namespace

Command wait_command() {
  return {
      .name = "wait",
      .summary = "Wait until a consumer or reconciler has handled a revision",
      .details =
          "A reconciler holds it up while a key that was affected by then is failing. A\n"
          "name that does not exist yet has until the timeout to appear, or two seconds.",
      .parameters = {database_operand,
                     {.name = "NAME", .help = "The consumer's name"},
                     {.name = "--revision", .value = "REV", .help = "By default, the current one"},
                     {.name = "--timeout",
                      .value = "D",
                      .help = "Give up after so long: seconds, or such as 5m"}},
      .examples = {"wakedb wait state firewall --timeout 30"},
      .run = wait_until_handled};
}

}  // namespace wakedb::cli
