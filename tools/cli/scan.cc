#include <fmt/format.h>
#include <wakedb/json.h>

#include <algorithm>

#include "field_texts.h"
#include "history_gaps.h"
#include "inspect/revision_argument.h"
#include "inspect/scan_bounds.h"
#include "inspect/table_view.h"
#include "notice.h"
#include "parameters.h"
#include "program/quantities.h"
#include "text_table.h"

namespace wakedb::cli {
namespace {

// The key's columns come first and whole, then those of the index, then as many others as fit.
void print_table(Output& output, Scan& rows, const TableDef& definition,
                 const std::vector<FieldPath>& order, Hide hide) {
  std::vector<const FieldDef*> fields;
  std::vector<TextTable::Column> columns;
  const auto add_column = [&](const FieldDef& field, bool is_key) {
    if (field.copied_to != nullptr || std::ranges::find(fields, &field) != fields.end()) return;
    const bool is_number = field.kind > Kind::boolean && field.kind < Kind::string &&
                           field.enumeration == nullptr && !field.vector && !field.time_places;
    fields.push_back(&field);
    columns.push_back({field.name, is_key ? Style::cyan : Style::plain, is_number, !is_key});
  };
  for (const FieldPath& part : definition.primary_key) add_column(*part.steps.front(), true);
  for (const FieldPath& part : order) {
    // An index of a later schema may go by a field that these rows do not have.
    const std::size_t id = part.steps.front()->id;
    if (id < definition.object->fields.size()) add_column(definition.object->fields[id], false);
  }
  for (const FieldDef& field : definition.object->fields) add_column(field, false);

  TextTable table(output, columns);
  std::size_t count = 0;
  for (const Row& row : rows) {
    const std::vector<std::string> texts = field_texts(row, hide);
    std::vector<std::string> cells;
    cells.reserve(fields.size());
    for (const FieldDef* field : fields) cells.push_back(without_quotes(texts[field->id]));
    table.add(std::move(cells));
    ++count;
  }
  table.flush();
  const std::string_view note = table.abridged() ? ", cut to fit; --json shows everything" : "";
  output.line(output.styled(Style::faint, program::counted(count, "row").append(note)));
}

void scan(const Arguments& arguments, Output& output) {
  const Database database = open_to_read(arguments);
  const inspect::TableView view(database, arguments.text(table_operand.name),
                                inspect::optional_revision(database, arguments, at_option.name));
  const Snapshot& snapshot = view.snapshot();
  const TableDef& table = view.definition();
  const IndexDef* index =
      arguments.has("--index") ? &view.index(arguments.text("--index")) : nullptr;
  if (!view.existed()) {
    if (output.for_people()) output.line(output.styled(Style::faint, "0 rows: no such table yet"));
    return;
  }
  const std::vector<FieldPath>& order = index != nullptr ? index->fields : table.primary_key;
  Scan rows = inspect::narrow(index != nullptr ? snapshot.scan(*index) : snapshot.scan(table),
                              order, arguments, "--");
  if (arguments.has("--reverse")) rows = std::move(rows).reverse();
  if (const auto limit = arguments.number("--limit")) rows = std::move(rows).limit(*limit);
  if (arguments.has(at_option.name)) {
    const std::string erasure = erasure_text(database, snapshot.revision());
    if (!erasure.empty()) notice("scan", erasure);
  }

  const Hide hide = hidden_fields(arguments);
  if (output.for_people()) return print_table(output, rows, table, order, hide);
  std::string json;
  for (const Row& row : rows) {
    json.clear();
    append_json(json, row, hide);
    output.line(json);
  }
}

}  // namespace

Command scan_command() {
  return {
      .name = "scan",
      .summary = "Print rows in the order of the primary key or an index",
      .details = "Each --eq fixes a leading field. --from, --to and --prefix bound the next one.",
      .parameters = {database_operand,
                     table_operand,
                     {.name = "--index", .value = "NAME", .help = "Go by this index"},
                     {.name = "--eq", .value = "V", .help = "Equal to V", .repeated = true},
                     {.name = "--from", .value = "V", .help = "At least V"},
                     {.name = "--to", .value = "V", .help = "Less than V"},
                     {.name = "--prefix", .value = "S", .help = "Beginning with S"},
                     {.name = "--reverse", .help = "From the last row to the first"},
                     {.name = "--limit", .value = "N", .help = "At most N rows"},
                     at_option,
                     reveal_flag},
      .examples = {"wakedb scan state tasks --eq web --from 100 --limit 20",
                   "wakedb scan state tasks --index by_owner --eq ana"},
      .run = scan};
}

}  // namespace wakedb::cli
