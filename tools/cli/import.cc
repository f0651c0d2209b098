#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <initializer_list>

#include "import/csv_rows.h"
#include "import/importer.h"
#include "import/json_rows.h"
#include "notice.h"
#include "parameters.h"
#include "program/quantities.h"
#include "program/stop_signal.h"

namespace wakedb::cli {
namespace {

// Empty if the option was not given.
std::string_view choice(const Arguments& arguments, std::string_view option,
                        std::initializer_list<std::string_view> choices) {
  const std::string_view given = text_or_empty(arguments, option);
  if (!arguments.has(option) || std::ranges::find(choices, given) != choices.end()) return given;
  throw UsageError(fmt::format(R"({} takes {}, not "{}")", option,
                               fmt::join(choices.begin(), choices.end(), " or "), given));
}

FileOptions file_options(const Arguments& arguments) {
  FileOptions options{.skipped_columns = arguments.all("--skip-column"),
                      .nulls = arguments.all("--null"),
                      .header_line = arguments.number("--header-line")};
  if (options.header_line == 0U) throw UsageError("--header-line counts from 1");
  for (const std::string& given : arguments.all("--column")) {
    // A header may hold an equals sign, but a field's name may not.
    const std::size_t sign = given.rfind('=');
    if (sign == std::string::npos || sign + 1 == given.size()) {
      throw UsageError(fmt::format(R"(--column takes HEADER=FIELD, not "{}")", given));
    }
    options.renamed_columns.push_back({given.substr(0, sign), given.substr(sign + 1)});
  }
  if (const auto kind = choice(arguments, "--quoting", {"double", "none", "backslash"});
      !kind.empty()) {
    options.quoting = kind == "double" ? Quoting::double_quotes
                      : kind == "none" ? Quoting::none
                                       : Quoting::backslashes;
  }
  if (arguments.has("--delimiter")) {
    const std::string& given = arguments.text("--delimiter");
    const bool is_tab = given == "tab" || given == "\\t";
    if (!is_tab && (given.size() != 1 || given.find_first_of("\"\r\n") == 0)) {
      throw UsageError("--delimiter takes tab, or one character other than a quote");
    }
    options.delimiter = is_tab ? '\t' : given[0];
  }
  if (const auto mark = choice(arguments, "--decimal", {"point", "comma"}); !mark.empty()) {
    options.decimal_mark = mark == "point" ? '.' : ',';
  }
  if (const auto means = choice(arguments, "--quoted-empty", {"text", "absent"}); !means.empty()) {
    options.quoted_empty_is_text = means == "text";
  }
  if (const auto action = choice(arguments, "--decoration", {"skip", "keep"}); !action.empty()) {
    options.skips_decoration = action == "skip";
  }
  if (const auto place = choice(arguments, "--extra-cell", {"first", "last"}); !place.empty()) {
    options.extra_cell_is_first = place == "first";
  }
  if (const auto action = choice(arguments, "--formula-guard", {"remove", "keep"});
      !action.empty()) {
    options.removes_formula_guards = action == "remove";
  }
  return options;
}

// An input that is all blank counts as JSON, with no rows.
bool looks_like_json(program::TextInput& input) {
  constexpr std::size_t most_blank_bytes = std::size_t{1} << 20;
  std::string beginning;
  std::size_t first = std::string::npos;
  while (first == std::string::npos && beginning.size() < most_blank_bytes &&
         input.read_some(beginning)) {
    first = beginning.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  }
  input.unread(beginning);
  if (first == std::string::npos || beginning[first] == '{') return true;
  if (std::string_view("/#`").find(beginning[first]) != std::string_view::npos) {
    // With JSON under it, this is a comment or a fence, which the JSON reader knows how to refuse.
    const std::size_t below = beginning.find_first_not_of("\r\n", beginning.find('\n', first));
    return below != std::string::npos && (beginning[below] == '{' || beginning[below] == '[');
  }
  // A title may begin with a bracket too, but then a word follows.
  const std::size_t second = beginning.find_first_not_of(" \t\r\n", first + 1);
  return beginning[first] == '[' && (second == std::string::npos || beginning[second] == '{' ||
                                     beginning[second] == ']' || beginning[second] == '[');
}

template <typename Rows>
void add_rows(Rows& rows, Importer& importer) {
  try {
    while (const auto object = rows.next()) importer.add(*object, rows.line());
  } catch (const std::bad_alloc&) {
    throw Error(ErrorCode::limit_exceeded, fmt::format("line {}: out of memory", rows.line()));
  }
}

// Returns a sentence for each thing that the user should know of how the file was read.
std::vector<std::string> read_rows(program::TextInput& input, bool is_json, const TableDef& table,
                                   const FileOptions& options, Importer& importer) {
  if (is_json) {
    JsonRows rows(input, table, options);
    add_rows(rows, importer);
    rows.check_named_members();
    return {};
  }
  CsvRows rows([&](std::string& bytes) { return input.read_some(bytes); }, table, options);
  rows.check_named_columns();
  add_rows(rows, importer);
  return rows.remarks();
}

void print_summary(Output& output, const ImportSummary& summary, bool dry_run) {
  const std::uint64_t updated = summary.changes - summary.inserted;
  const std::uint64_t unchanged = summary.rows - summary.changes;
  if (output.for_people()) {
    std::string counts =
        fmt::format("{}: {} inserted, {} updated, {} unchanged",
                    program::counted(summary.rows, "row"), summary.inserted, updated, unchanged);
    if (summary.secrets_cleared != 0) {
      counts += fmt::format(", {} with secrets cleared", summary.secrets_cleared);
    }
    if (dry_run) {
      return output.line(fmt::format("{}  {}, but nothing was written",
                                     output.styled(Style::yellow, "dry run"), counts));
    }
    return output.line(fmt::format(
        "{}  {}, in {}", output.styled(Style::yellow, fmt::format("revision {}", summary.revision)),
        counts, program::counted(summary.transactions, "transaction")));
  }
  output.line(fmt::format(R"({{"revision":{},"rows":{},"inserted":{},"updated":{},"unchanged":{},)"
                          R"("secrets_kept":{},"secrets_cleared":{},"transactions":{}{}}})",
                          summary.revision, summary.rows, summary.inserted, updated, unchanged,
                          summary.secrets_kept, summary.secrets_cleared, summary.transactions,
                          dry_run ? R"(,"dry_run":true)" : ""));
}

void import_rows(const Arguments& arguments, Output& output) {
  const std::string_view format = choice(arguments, "--format", {"json", "csv"});
  const FileOptions options = file_options(arguments);
  const bool dry_run = arguments.has("--dry-run");
  const Database database = dry_run ? open_to_read(arguments) : open_to_manage(arguments);
  const Schema schema = database.schema();
  const TableDef& table = schema.table(arguments.text(table_operand.name));
  const program::StopSignal signal({});
  ProgressLine progress;
  Importer importer(database, table,
                    {.info = {.type = text_or_empty(arguments, "--type"),
                              .actor = text_or_empty(arguments, "--actor"),
                              .reason = text_or_empty(arguments, "--reason")},
                     .replace = arguments.has("--replace"),
                     .clear_secrets = arguments.has("--clear-secrets"),
                     .stop = signal.token()},
                    progress);
  program::TextInput input(arguments.text("FILE"),
                           {.before_read = [&](bool) { importer.rest(); },
                            .stop = signal.token(),
                            .encoding = std::string(text_or_empty(arguments, "--encoding"))});
  std::vector<std::string> remarks;
  try {
    const bool is_json = format.empty() ? looks_like_json(input) : format == "json";
    remarks = read_rows(input, is_json, table, options, importer);
    importer.check();
  } catch (const Error& error) {
    throw Error(error.code(),
                fmt::format("{}, {}; nothing was written", input.name(), error.what()));
  }
  const ImportSummary summary = dry_run ? importer.forecast() : importer.write();
  database.close();

  progress.clear();
  for (const std::string& remark : remarks) notice("import", remark);
  if (summary.secrets_kept != 0) {
    notice("import", fmt::format("{} {} stored secrets that the file leaves out; "
                                 "--clear-secrets would clear them",
                                 program::counted(summary.secrets_kept, "row"),
                                 dry_run ? "would keep" : "kept"));
  }
  if (summary.secrets_cleared != 0) {
    notice(
        "import",
        fmt::format("{} {} stored secrets{}", program::counted(summary.secrets_cleared, "row"),
                    dry_run ? "would lose" : "lost",
                    arguments.has("--clear-secrets") ? ""
                                                     : ": the file gives them as empty, or removes "
                                                       "the table or element that holds them"));
  }
  print_summary(output, summary, dry_run);
}

constexpr std::string_view import_details =
    R"(FILE is JSON Lines, a JSON array, or CSV whose header names the fields. Every row
is checked before any is written. A row is inserted, or updates the stored one
with its key: a field that the file does not mention is kept, and an empty cell
or null clears it. A large file takes several transactions. What can be read in
two ways is refused, and the message names the option that settles it.)";

}  // namespace

Command import_command() {
  return {.name = "import",
          .summary = "Load rows from JSON or CSV",
          .details = import_details,
          .parameters =
              {database_operand,
               table_operand,
               {.name = "FILE", .help = "The rows, or - for standard input"},
               {.name = "--type", .value = "T", .help = "The transactions' message type"},
               {.name = "--actor", .value = "A", .help = "Who imports, for the log"},
               {.name = "--reason", .value = "TEXT", .help = "Why, for the log"},
               {.name = "--dry-run", .help = "Check and count the rows, but write nothing"},
               {.name = "--replace", .help = "Clear the fields that a row leaves out, bar secrets"},
               {.name = "--clear-secrets", .help = "Clear the secrets that a row leaves out"},
               {.name = "--format",
                .value = "json|csv",
                .help = "By default, what the file looks like"},
               {.name = "--encoding", .value = "E", .help = "Such as windows-1252, if not Unicode"},
               {.name = "--delimiter",
                .value = "C",
                .help = "What parts CSV cells: a character or tab"},
               {.name = "--quoting",
                .value = "double|none|backslash",
                .help = "How CSV cells are protected"},
               {.name = "--header-line", .value = "N", .help = "The CSV header is on this line"},
               {.name = "--decoration",
                .value = "skip|keep",
                .help = "For lines like ---- and (2 rows)"},
               {.name = "--extra-cell",
                .value = "first|last",
                .help = "Which cell of a row the header lacks"},
               {.name = "--quoted-empty", .value = "text|absent", .help = R"(What a "" cell is)"},
               {.name = "--formula-guard",
                .value = "remove|keep",
                .help = "What to do with the apostrophe in '=1+1"},
               {.name = "--decimal", .value = "point|comma", .help = "The decimal mark"},
               {.name = "--null",
                .value = "TEXT",
                .help = "This stands for an absent value, as NA may",
                .repeated = true},
               {.name = "--column",
                .value = "HEADER=FIELD",
                .help = "Read this column or member into that field",
                .repeated = true},
               {.name = "--skip-column",
                .value = "NAME",
                .help = "Leave out this column or member",
                .repeated = true},
               timeout_option},
          .examples = {"wakedb import state tasks tasks.csv --type AddTask --actor ana",
                       "wakedb import state parts r.csv --null NA --column 'Mass (kg)=mass'",
                       "wakedb scan old tasks --reveal | wakedb import new tasks - --type AddTask"},
          .run = import_rows};
}

}  // namespace wakedb::cli
