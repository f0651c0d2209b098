#include <fmt/format.h>

#include "parameters.h"
#include "program/quantities.h"
#include "schema_argument.h"

namespace wakedb::cli {
namespace {

void init(const Arguments& arguments, Output& output) {
  const Schema schema = schema_argument(arguments);
  const std::string& path = arguments.text(database_operand.name);
  Database::create(path, schema).close();
  if (output.for_people()) {
    output.line(fmt::format("Created {} with {}.", output.styled(Style::bold, path),
                            program::counted(schema.tables().size(), "table")));
  }
}

}  // namespace

Command init_command() {
  return {.name = "init",
          .summary = "Create a database",
          .details = "DB must be missing or an empty directory. It starts at revision 0.",
          .parameters = {database_operand, schema_option, include_option},
          .examples = {"wakedb init state --schema tasks.fbs"},
          .run = init};
}

}  // namespace wakedb::cli
