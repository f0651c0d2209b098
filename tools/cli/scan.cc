#include <fmt/format.h>
#include <wakedb/json.h>

#include <algorithm>

#include "field_texts.h"
#include "history_gaps.h"
#include "inspect/revision_argument.h"
#include "inspect/row_columns.h"
#include "inspect/scan_bounds.h"
#include "inspect/table_view.h"
#include "notice.h"
#include "parameters.h"
#include "program/quantities.h"
#include "text_table.h"

namespace wakedb::cli {
namespace {

/// The fields of the key, then those of the index, then the others.
std::vector<const FieldDef*> leading_fields(const TableDef& table,
                                            const std::vector<FieldPath>& order) {
  const std::vector<FieldDef>& all = table.object->fields;
  std::vector<const FieldDef*> fields;
  const auto add = [&](std::size_t id) {
    // An index of a later schema may go by a field that these rows do not have.
    if (id >= all.size() || all[id].copied_to != nullptr) return;
    if (std::ranges::count(fields, &all[id]) == 0) fields.push_back(&all[id]);
  };
  for (const FieldPath& part : table.primary_key) add(part.steps.front()->id);
  for (const FieldPath& part : order) add(part.steps.front()->id);
  for (const FieldDef& field : all) add(field.id);
  return fields;
}

// The key's columns are shown whole, with as many others as fit.
void print_table(Output& output, Scan& rows, const TableDef& definition,
                 const std::vector<const FieldDef*>& fields, Hide hide) {
  std::vector<TextTable::Column> columns;
  for (const FieldDef* field : fields) {
    const bool is_key =
        std::ranges::count(definition.primary_key, field->name, &FieldPath::name) > 0;
    const bool is_number = field->kind > Kind::boolean && field->kind < Kind::string &&
                           field->enumeration == nullptr && !field->vector && !field->time_places;
    columns.push_back({field->name, is_key ? Style::cyan : Style::plain, is_number, !is_key});
  }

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
  const Hide hide = hidden_fields(arguments);
  const inspect::RowColumns columns(table, arguments.all("--fields"), hide);
  const bool counts = arguments.has("--count");
  const bool is_csv = wants_csv(arguments);
  if (counts && (is_csv || arguments.has("--fields"))) {
    throw UsageError("--count prints only a number, so it cannot go with --csv or --fields");
  }
  if (!view.existed()) {
    if (counts) return output.line("0");
    if (is_csv) return print_csv_line(output, columns.csv_header());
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

  if (counts) return output.line(std::to_string(rows.count()));
  const bool has_fields = arguments.has("--fields");
  if (is_csv) {
    print_csv_line(output, columns.csv_header());
    for (const Row& row : rows) print_csv_line(output, columns.csv(row));
  } else if (output.for_people()) {
    print_table(output, rows, table, has_fields ? columns.fields() : leading_fields(table, order),
                hide);
  } else {
    for (const Row& row : rows) output.line(has_fields ? columns.json(row) : to_json(row, hide));
  }
}

}  // namespace

Command scan_command() {
  return {
      .name = "scan",
      .summary = "Print rows in the order of the primary key or a secondary index",
      .details = "Each --eq fixes a leading field. --from, --to and --prefix bound the next one.",
      .parameters = {database_operand,
                     table_operand,
                     {.name = "--index", .value = "NAME", .help = "Go by this secondary index"},
                     {.name = "--eq", .value = "V", .help = "Equal to V", .repeated = true},
                     {.name = "--from", .value = "V", .help = "At least V"},
                     {.name = "--to", .value = "V", .help = "Less than V"},
                     {.name = "--prefix", .value = "S", .help = "Beginning with S"},
                     {.name = "--reverse", .help = "From the last row to the first"},
                     {.name = "--limit", .value = "N", .help = "At most N rows"},
                     at_option,
                     {.name = "--fields",
                      .value = "A,B",
                      .help = "Only these fields, in this order",
                      .repeated = true},
                     {.name = "--count", .help = "Only say how many rows there are"},
                     csv_flag,
                     reveal_flag},
      .examples = {"wakedb scan state tasks --eq web --from 100 --limit 20",
                   "wakedb scan state tasks --index by_owner --eq ana --count",
                   "wakedb scan state tasks --fields project,id,owner --csv"},
      .run = scan};
}

}  // namespace wakedb::cli
