#include <fmt/format.h>
#include <wakedb/error.h>

#include "commands.h"
#include "program/json_input.h"
#include "program/text_input.h"
#include "situation_json.h"

namespace wakedb::autoscale {
namespace {

void print_plans(const program::Arguments& arguments, program::Output& output) {
  // Another program may be waiting for each plan before it writes the next situation.
  const auto flush_before_waiting = [&](bool will_wait) {
    if (will_wait) output.flush();
  };
  program::TextInput text(arguments.text("FILE"), {.before_read = flush_before_waiting});
  program::JsonInput input(text);
  try {
    while (const auto object = input.next()) {
      const Situation situation = situation_from_json(*object);
      output.line(steps_to_json(plan(situation), situation));
    }
  } catch (const Error& error) {
    throw Error(error.code(),
                fmt::format("{}, line {}: {}", text.name(), input.line(), error.what()));
  }
}

}  // namespace

program::Command plan_command() {
  return {.name = "plan",
          .summary = "Print the planner's steps for situations in a file",
          .details =
              "Each JSON object in FILE has desired, now, servers and nodes, and gives one line,\n"
              "{\"steps\":[...]}. It uses no database and changes nothing.",
          .parameters = {{.name = "FILE", .help = "JSON Lines, or - for standard input"}},
          .examples = {"wakedb-autoscale plan situations.jsonl"},
          .run = print_plans};
}

}  // namespace wakedb::autoscale
