#include "firewall.wakedb.h"
#include "run.h"

namespace wakedb::firewall {
namespace {

program::Command schema_command() {
  return {.name = "schema",
          .summary = "Print the schema of the firewaller's database",
          .examples = {"wakedb-firewall schema | wakedb init state --schema -"},
          .run = [](const program::Arguments&, program::Output& output) {
            output.write(schema().text());
          }};
}

}  // namespace
}  // namespace wakedb::firewall

int main(int argc, char** argv) {
  using namespace wakedb::firewall;
  return wakedb::program::run({.name = "wakedb-firewall",
                               .summary = "Opens the ports of exposed services, and no others.",
                               .commands = {run_command(), schema_command()}},
                              argc, argv);
}
