#include <fmt/format.h>
#include <wakedb/json.h>

#include "field_texts.h"
#include "history_gaps.h"
#include "inspect/key_argument.h"
#include "inspect/revision_argument.h"
#include "inspect/table_view.h"
#include "parameters.h"
#include "text_table.h"

namespace wakedb::cli {
namespace {

void print_fields(Output& output, const Row& row, Hide hide) {
  TextTable table(output, {{.style = Style::cyan}, {}});
  const std::vector<std::string> texts = field_texts(row, hide);
  for (const FieldDef& field : row.table->object->fields) {
    if (!texts[field.id].empty()) table.add({field.name, without_quotes(texts[field.id])});
  }
  table.flush();
}

/// Why a past state may lack a row that existed then, as a clause. Empty if nothing was erased.
std::string erased_past_clause(const Database& database, const TableDef& table, const KeyRef& key,
                               Revision at) {
  const std::string erasure = erasure_text(database, at);
  if (erasure.empty()) return {};
  std::string clause = "; " + erasure;
  database.walk_history(table, key, [&](const RowVersion& version) {
    const Revision revision = version.transaction.revision();
    if (revision > at && version.change().past_erased()) {
      clause = fmt::format(": its past before revision {} was erased", revision);
    }
    return revision > at;
  });
  return clause;
}

void get(const Arguments& arguments, Output& output) {
  const Database database = open_to_read(arguments);
  const inspect::TableView view(database, arguments.text(table_operand.name),
                                inspect::optional_revision(database, arguments, at_option.name));
  const TableDef& table = view.present();
  const inspect::KeyArgument key(arguments, table, key_operand.name);
  const std::optional<Row> row =
      view.existed() ? view.snapshot().get(table.name, key.values()) : std::nullopt;
  if (!row) {
    const Revision at = view.snapshot().revision();
    const std::string when =
        arguments.has(at_option.name)
            ? fmt::format(" at revision {}{}", at,
                          erased_past_clause(database, table, key.values(), at))
            : "";
    throw Error(ErrorCode::not_found,
                fmt::format(R"(table "{}" has no row "{}"{})", table.name, key.text(), when));
  }

  const Hide hide = hidden_fields(arguments);
  const bool meta = arguments.has("--meta");
  if (output.for_people()) {
    print_fields(output, *row, hide);
    if (!meta) return;
    output.line(output.styled(Style::faint, fmt::format("created in revision {}, modified in {}",
                                                        row->created, row->modified)));
  } else if (meta) {
    output.line(fmt::format(R"({{"row":{},"created":{},"modified":{}}})", to_json(*row, hide),
                            row->created, row->modified));
  } else {
    output.line(to_json(*row, hide));
  }
}

}  // namespace

Command get_command() {
  return {.name = "get",
          .summary = "Print one row",
          .details =
              "Enums go by name and bytes as base64. If there is no such row, it exits with 1.\n"
              "Put -- before a key that begins with - and is not a number.",
          .parameters = {database_operand,
                         table_operand,
                         key_operand,
                         at_option,
                         {.name = "--meta",
                          .help = "Add the revisions that created and last changed it"},
                         reveal_flag},
          .examples = {"wakedb get state tasks web 7",
                       "wakedb get state tasks web 7 --at 2026-12-22T17:00:00Z"},
          .run = get};
}

}  // namespace wakedb::cli
