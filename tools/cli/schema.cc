#include <algorithm>

#include "parameters.h"
#include "program/terminal_text.h"

namespace wakedb::cli {
namespace {

void print_schema(const Arguments& arguments, Output& output) {
  const Schema schema = open_to_read(arguments).schema();
  std::string_view text = schema.text();
  if (!output.for_people()) return output.write(text);
  // The layout stays, and any other control character is escaped.
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\t\r\n"), text.size());
    output.write(program::printable(text.substr(0, end)));
    text.remove_prefix(end);
    if (text.empty()) return output.line("");
    if (text[0] != '\r') output.write(text.substr(0, 1));
    text.remove_prefix(1);
  }
}

}  // namespace

Command schema_command() {
  return {.name = "schema",
          .summary = "Print a database's schema",
          .details = "The output is always .fbs text, which init accepts.",
          .parameters = {database_operand},
          .examples = {"wakedb schema state > tasks.fbs"},
          .run = print_schema};
}

}  // namespace wakedb::cli
