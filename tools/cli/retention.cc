#include <fmt/format.h>

#include "parameters.h"
#include "program/quantities.h"
#include "text_table.h"

namespace wakedb::cli {
namespace {

/// With a forgotten unit, "30" would trim all but the last 30 seconds or bytes, for good.
/// Leaves `limit` alone if the option is not given.
template <typename Limit>
void read_limit(const Arguments& arguments, std::string_view name, std::optional<Limit>& limit,
                std::optional<Limit> (*parse)(std::string_view), std::string_view example) {
  if (!arguments.has(name)) return;
  const std::string& text = arguments.text(name);
  limit = program::lacks_unit(text) ? std::nullopt : parse(text);
  if (limit || text == "none") return;
  throw UsageError(fmt::format("{} takes {}, or none, not \"{}\"", name, example, text));
}

RetentionPolicy change_policy(const Arguments& arguments) {
  const Database database = open_to_manage(arguments);
  RetentionPolicy policy = arguments.has("--clear") ? RetentionPolicy() : database.retention();
  read_limit(arguments, "--max-age", policy.max_age, program::parse_age,
             "an age with its unit, such as 12h or 30d");
  read_limit(arguments, "--max-size", policy.max_bytes, program::parse_size,
             "a size with its unit, such as 500MiB");
  read_limit(arguments, "--cap", policy.cap_bytes, program::parse_size,
             "a size with its unit, such as 10GiB");
  database.set_retention(policy);
  database.sync();
  return policy;
}

void print_policy(Output& output, const RetentionPolicy& policy) {
  if (!output.for_people()) {
    const auto json = [](auto bytes) { return bytes ? std::to_string(*bytes) : "null"; };
    return output.line(
        fmt::format(R"({{"max_age_seconds":{},"max_bytes":{},"cap_bytes":{}}})",
                    policy.max_age ? std::to_string(policy.max_age->count()) : "null",
                    json(policy.max_bytes), json(policy.cap_bytes)));
  }
  const auto text = [](auto bytes) { return bytes ? program::size_text(*bytes) : "none"; };
  TextTable table(output, {{.style = Style::cyan}, {}});
  table.add({"max age", policy.max_age ? program::duration_text(*policy.max_age) : "none"});
  table.add({"max size", text(policy.max_bytes)});
  table.add({"cap", text(policy.cap_bytes)});
  table.flush();
}

void show_or_change(const Arguments& arguments, Output& output) {
  const bool changes = arguments.has("--max-age") || arguments.has("--max-size") ||
                       arguments.has("--cap") || arguments.has("--clear");
  print_policy(output, changes ? change_policy(arguments) : open_to_read(arguments).retention());
}

}  // namespace

Command retention_command() {
  return {
      .name = "retention",
      .summary = "Print or change when the log is trimmed by itself",
      .details =
          "By default all history is kept. The age and the size wait for every consumer,\n"
          "and the cap does not. A limit that is not given stays, and \"none\" removes one.",
      .parameters =
          {database_operand,
           {.name = "--max-age", .value = "D", .help = "With its unit, such as 90m, 12h or 30d"},
           {.name = "--max-size", .value = "SIZE", .help = "With its unit, such as 500MB or 2GiB"},
           {.name = "--cap", .value = "SIZE", .help = "A size that passes consumers"},
           {.name = "--clear", .help = "Remove every limit"},
           timeout_option},
      .examples = {"wakedb retention state", "wakedb retention state --max-age 30d --cap 10GiB"},
      .run = show_or_change};
}

}  // namespace wakedb::cli
