#include <autoscale/autoscaler.h>

#include "commands.h"

int main(int argc, char** argv) {
  using namespace wakedb;
  const program::Command schema_command{
      .name = "schema",
      .summary = "Print the autoscaler's schema",
      .details = "The output is always .fbs text.",
      .examples = {"wakedb-autoscale schema | wakedb init state --schema -"},
      .run = [](const program::Arguments&, program::Output& output) {
        output.write(autoscale::schema().text());
      }};
  return program::run(
      {.name = "wakedb-autoscale",
       .summary = "Keeps groups of servers, and their load balancers, in line with a database.",
       .commands = {autoscale::run_command(), autoscale::plan_command(), schema_command}},
      argc, argv);
}
