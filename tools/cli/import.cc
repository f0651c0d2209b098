#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <initializer_list>

#include "import/csv_rows.h"
#include "import/importer.h"
#include "notice.h"
#include "parameters.h"
#include "program/json_input.h"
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

CsvOptions csv_options(const Arguments& arguments) {
  CsvOptions options{.skipped_columns = arguments.all("--skip-column")};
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

void read_json(program::TextInput& input, Importer& importer) {
  program::JsonInput objects(input);
  const auto next = [&] {
    try {
      return objects.next();
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("line {}: {}", objects.line(), error.what()));
    }
  };
  while (const auto object = next()) importer.add(*object, objects.line());
}

HeaderPlace read_csv(program::TextInput& input, const TableDef& table, const CsvOptions& options,
                     Importer& importer) {
  CsvRows rows([&](std::string& bytes) { return input.read_some(bytes); }, table, options);
  while (const auto object = rows.next()) importer.add(*object, rows.line());
  return rows.header_place();
}

void print_summary(Output& output, const ImportSummary& summary) {
  const std::uint64_t updated = summary.changes - summary.inserted;
  const std::uint64_t unchanged = summary.rows - summary.changes;
  if (output.for_people()) {
    return output.line(
        fmt::format("{}  {}: {} inserted, {} updated, {} unchanged, in {}",
                    output.styled(Style::yellow, fmt::format("revision {}", summary.revision)),
                    program::counted(summary.rows, "row"), summary.inserted, updated, unchanged,
                    program::counted(summary.transactions, "transaction")));
  }
  output.line(fmt::format(R"({{"revision":{},"rows":{},"inserted":{},"updated":{},"unchanged":{},)"
                          R"("secrets_kept":{},"transactions":{}}})",
                          summary.revision, summary.rows, summary.inserted, updated, unchanged,
                          summary.secrets_kept, summary.transactions));
}

void import_rows(const Arguments& arguments, Output& output) {
  const std::string_view format = choice(arguments, "--format", {"json", "csv"});
  const CsvOptions options = csv_options(arguments);
  const Database database = open_to_manage(arguments);
  const Schema schema = database.schema();
  const TableDef& table = schema.table(arguments.text(table_operand.name));
  const program::StopSignal signal({});
  Progress progress;
  Importer importer(database, table,
                    {.info = {.type = text_or_empty(arguments, "--type"),
                              .actor = text_or_empty(arguments, "--actor"),
                              .reason = text_or_empty(arguments, "--reason")},
                     .clear_secrets = arguments.has("--clear-secrets"),
                     .stop = signal.token()},
                    progress);
  program::TextInput input(arguments.text("FILE"),
                           {.before_read = [&](bool) { importer.rest(); },
                            .stop = signal.token(),
                            .encoding = std::string(text_or_empty(arguments, "--encoding"))});
  HeaderPlace header;
  try {
    if (format.empty() ? looks_like_json(input) : format == "json") {
      read_json(input, importer);
    } else {
      header = read_csv(input, table, options, importer);
    }
    importer.check();
  } catch (const Error& error) {
    throw Error(error.code(),
                fmt::format("{}, {}; nothing was written", input.name(), error.what()));
  }
  const ImportSummary summary = importer.write();
  database.close();

  progress.clear();
  if (header.title_lines != 0) {
    notice("import", fmt::format("passed over {} of text above the header, which is on line {}",
                                 program::counted(header.title_lines, "line"), header.line));
  }
  if (summary.secrets_kept != 0) {
    notice("import", fmt::format("{} kept stored secrets that the file leaves out; "
                                 "--clear-secrets would clear them",
                                 program::counted(summary.secrets_kept, "row")));
  }
  print_summary(output, summary);
}

constexpr std::string_view details =
    R"(FILE is JSON Lines, a JSON array, or CSV whose header names the fields. Every row
is checked before any is written. A row replaces the stored one with its key,
but keeps the secrets that it leaves out. A large file takes several
transactions. What is ambiguous is refused, and the options settle it.)";

}  // namespace

Command import_command() {
  return {.name = "import",
          .summary = "Load rows from JSON or CSV",
          .details = details,
          .parameters =
              {database_operand,
               table_operand,
               {.name = "FILE", .help = "The rows, or - for standard input"},
               {.name = "--type", .value = "T", .help = "The transactions' message type"},
               {.name = "--actor", .value = "A", .help = "Who imports, for the log"},
               {.name = "--reason", .value = "TEXT", .help = "Why, for the log"},
               {.name = "--clear-secrets", .help = "Clear the secrets that a row leaves out"},
               {.name = "--format",
                .value = "json|csv",
                .help = "By default, what the file looks like"},
               {.name = "--encoding", .value = "E", .help = "Such as windows-1252, if not Unicode"},
               {.name = "--delimiter",
                .value = "C",
                .help = "What parts CSV cells: a character or tab"},
               {.name = "--decimal", .value = "point|comma", .help = "The CSV decimal mark"},
               {.name = "--quoted-empty", .value = "text|absent", .help = R"(What a "" cell is)"},
               {.name = "--skip-column",
                .value = "NAME",
                .help = "Leave out this CSV column",
                .repeated = true}},
          .examples = {"wakedb import state tasks tasks.csv --type AddTask --actor ana",
                       "wakedb scan old tasks --reveal | wakedb import new tasks - --type AddTask"},
          .run = import_rows};
}

}  // namespace wakedb::cli
