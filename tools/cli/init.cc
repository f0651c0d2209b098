#include <fmt/core.h>
#include <wakedb/limits.h>

#include "parameters.h"
#include "program/text_input.h"
#include "text_table.h"

namespace wakedb::cli {
namespace {

Schema read_schema(const std::string& path) {
  if (path != "-") return Schema::load(path);
  program::TextInput input(path, {});
  std::string text;
  while (input.read_some(text)) {
    if (text.size() <= limits::input_line_bytes) continue;
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("the schema is over the limit of {} bytes", limits::input_line_bytes));
  }
  return Schema::parse(text, input.name());
}

void init(const Arguments& arguments, Output& output) {
  const Schema schema = read_schema(arguments.text("--schema"));
  const std::string& path = arguments.text(database_operand.name);
  Database::create(path, schema).close();
  if (output.for_people()) {
    output.line(fmt::format("Created {} with {}.", output.styled(Style::bold, path),
                            counted(schema.tables().size(), "table")));
  }
}

}  // namespace

Command init_command() {
  return {.name = "init",
          .summary = "Create a database",
          .details = "DB must be missing or an empty directory. It starts at revision 0.",
          .parameters = {database_operand,
                         {.name = "--schema",
                          .value = "FILE",
                          .help = "Its .fbs file, or - for standard input",
                          .required = true}},
          .examples = {"wakedb init state --schema tasks.fbs"},
          .run = init};
}

}  // namespace wakedb::cli
