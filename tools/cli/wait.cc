#include <fmt/format.h>
#include <wakedb/consumer.h>

#include "log_range.h"
#include "parameters.h"
#include "program/quantities.h"

namespace wakedb::cli {
namespace {

// Long enough for a consumer that was started just now, and short enough for a mistyped name.
constexpr std::chrono::seconds time_to_appear(2);

Wait timeout_argument(const Arguments& arguments) {
  if (!arguments.has("--timeout")) return {};
  const std::string& text = arguments.text("--timeout");
  if (const auto timeout = program::parse_duration(text)) return *timeout;
  throw UsageError(fmt::format("--timeout takes seconds, such as 30 or 0.5, not \"{}\"", text));
}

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

void wait_until_handled(const Arguments& arguments, Output&) {
  const Wait wait = timeout_argument(arguments);
  const Database database = open_to_read(arguments);
  const std::string& name = arguments.text("NAME");
  const Revision revision = arguments.has("--revision")
                                ? revision_argument(database, arguments, "--revision")
                                : database.revision();
  const auto exists = [&](const Snapshot& now) { return now.consumer_position(name).has_value(); };
  const bool worth_waiting = wait.timeout || database.wait_until(exists, time_to_appear);
  if (!worth_waiting || !wait_for_consumer(database, name, revision, wait)) {
    throw why_not(database, name, revision);
  }
}

}  // namespace

Command wait_command() {
  return {
      .name = "wait",
      .summary = "Wait until a consumer or reconciler has handled a revision",
      .details =
          "A reconciler has not while a key that was affected by then is failing. A name\n"
          "that does not exist yet has until the timeout to appear, or else two seconds.",
      .parameters = {database_operand,
                     {.name = "NAME", .help = "The consumer's name"},
                     {.name = "--revision", .value = "REV", .help = "By default, the current one"},
                     {.name = "--timeout", .value = "S", .help = "Give up after so many seconds"}},
      .examples = {"wakedb wait state firewall --timeout 30"},
      .run = wait_until_handled};
}

}  // namespace wakedb::cli
