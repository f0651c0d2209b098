#include <fmt/format.h>

#include "change_output.h"
#include "inspect/revision_argument.h"
#include "parameters.h"
#include "program/quantities.h"

namespace wakedb::cli {
namespace {

void diff(const Arguments& arguments, Output& output) {
  const Database database = open_to_read(arguments);
  const Revision from = inspect::revision_argument(database, arguments, "FROM");
  const Revision to = inspect::revision_argument(database, arguments, "TO");
  const Diff changes = database.diff(from, to);
  const Hide hide = hidden_fields(arguments);
  if (output.for_people()) {
    output.line(fmt::format(
        "{}  {}", output.styled(Style::yellow, fmt::format("revision {} to {}", from, to)),
        program::counted(changes.size(), "change")));
    for (const Change& change : changes) print_change(output, change, hide);
    return;
  }
  std::string json;
  for (const Change& change : changes) {
    json.clear();
    append_json(json, change, hide);
    output.line(json);
  }
}

}  // namespace

Command diff_command() {
  return {.name = "diff",
          .summary = "Print the net changes between two states",
          .details = "They come by table and then by key. TO may be the earlier state.",
          .parameters = {database_operand,
                         {.name = "FROM", .help = "A revision, an RFC 3339 time or \"now\""},
                         {.name = "TO", .help = "Another"},
                         reveal_flag},
          .examples = {"wakedb diff state 100 120", "wakedb diff state 2026-12-22T17:00:00Z now"},
          .run = diff};
}

}  // namespace wakedb::cli
