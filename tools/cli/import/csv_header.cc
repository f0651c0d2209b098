#include "import/csv_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "import/field_names.h"
#include "program/text_parts.h"
#include "refuse.h"

namespace wakedb::cli {
namespace {

constexpr std::size_t most_title_lines = 100;

// Of the columns with no name, --column can mean only the first.
bool has_name(const std::vector<CsvCell>& header, std::size_t position,
              const FileOptions& options) {
  return !program::trimmed(header[position].text).empty() ||
         (position == 0 && renamed_to("", options) != nullptr);
}

struct Fit {
  bool has_key = false;
  std::size_t fields = 0;

  auto operator<=>(const Fit&) const = default;
};

// How well a record would do as the header.
Fit fit_of(const std::vector<CsvCell>& cells, const TableDef& table, const FileOptions& options) {
  std::vector<const FieldDef*> named;
  for (std::size_t position = 0; position < cells.size(); ++position) {
    if (!has_name(cells, position, options)) continue;
    const std::string* renamed = renamed_to(cells[position].text, options);
    const std::string& name = renamed != nullptr ? *renamed : cells[position].text;
    const auto fields = fields_named(*table.object, name.substr(0, name.find('.')));
    named.insert(named.end(), fields.begin(), fields.end());
  }
  return {std::ranges::all_of(table.primary_key,
                              [&](const FieldPath& part) {
                                return std::ranges::find(named, &part.leaf()) != named.end();
                              }),
          named.size()};
}

// The delimiter that a line such as sep=; declares, or 0.
char declared_delimiter(std::string_view line) {
  if (line.starts_with('"')) line.remove_prefix(1);
  return line.size() > 4 && folded(line.substr(0, 4)) == "sep=" ? line[4] : '\0';
}

[[noreturn]] void refuse_headless(std::string_view beginning, const TableDef& table,
                                  const FileOptions& options) {
  if (beginning.starts_with("PK\x03\x04")) {
    refuse("line 1: this is a workbook or an archive; save it as CSV");
  }
  if (options.delimiter == 0 &&
      fit_of(first_record(beginning, ' ', options), table, options).has_key) {
    refuse("line 1: spaces seem to separate the columns; if they do, say so with --delimiter ' '");
  }
  refuse(fmt::format(
      "line {}: it is not JSON, and no header names the fields of {}: {}; if the columns have "
      "other names, choose their fields with --column 'HEADER=FIELD', and if another character "
      "separates them, give it with --delimiter",
      options.header_line.value_or(1), table.name, names_of(*table.object)));
}

}  // namespace

std::vector<CsvCell> first_record(std::string_view text, char delimiter,
                                  const FileOptions& options) {
  for (const Quoting quoting : {options.quoting.value_or(Quoting::double_quotes), Quoting::none}) {
    const auto source = [rest = text](std::string& bytes) mutable {
      const std::string_view block = rest.substr(0, 4096);
      rest.remove_prefix(block.size());
      bytes += block;
      return !block.empty();
    };
    try {
      std::vector<CsvCell> cells;
      CsvReader(source, {delimiter, quoting}).next(cells);
      return cells;
    } catch (const Error&) {
      continue;
    }
  }
  return {};
}

std::vector<CsvCell> aligned_header(std::vector<CsvCell> cells, const FileOptions& options) {
  if (options.extra_cell_is_first.value_or(false) && !cells.empty()) {
    CsvCell unnamed;
    unnamed.quoted = cells[0].quoted;
    cells.insert(cells.begin(), std::move(unnamed));
  }
  return cells;
}

HeaderPlace find_header(std::string_view beginning, const TableDef& table,
                        const FileOptions& options) {
  HeaderPlace best;
  Fit best_fit;
  HeaderPlace here;
  std::string delimiters = options.delimiter != 0 ? std::string(1, options.delimiter) : ",;\t|";
  while (here.offset < beginning.size() &&
         (options.header_line || here.titles.size() <= most_title_lines)) {
    const std::string_view rest = beginning.substr(here.offset);
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    if (const char declared = here.titles.empty() ? declared_delimiter(line) : '\0') {
      if (options.delimiter == 0) delimiters.assign(1, declared);
    } else if (line.find_first_not_of(" \t,;|\"") != std::string_view::npos) {
      for (const char delimiter : delimiters) {
        if (options.header_line.value_or(here.line) != here.line) break;
        const Fit fit =
            fit_of(aligned_header(first_record(rest, delimiter, options), options), table, options);
        if (fit <= best_fit) continue;
        best_fit = fit;
        best = here;
        best.delimiter = delimiter;
      }
      if (best_fit.has_key) return best;
      here.titles.push_back({here.offset, here.line});
    }
    here.offset += line.size() + (rest.substr(line.size()).starts_with("\r\n") ? 2 : 1);
    ++here.line;
  }
  if (best_fit.fields == 0) refuse_headless(beginning, table, options);
  return best;
}

std::vector<CsvColumn> match_columns(const std::vector<CsvCell>& header, std::uint64_t line,
                                     const TableDef& table, const FileOptions& options) {
  std::vector<CsvColumn> columns;
  for (std::size_t position = 0; position < header.size(); ++position) {
    if (!has_name(header, position, options)) continue;
    try {
      std::optional<FieldPath> field = field_for(header[position].text, {table.object}, options);
      if (!field) continue;
      for (const CsvColumn& earlier : columns) {
        const auto [ours, theirs] = std::ranges::mismatch(field->steps, earlier.field.steps);
        if (ours != field->steps.end() && theirs != earlier.field.steps.end()) continue;
        refuse(fmt::format(R"(it repeats field "{}", which column {} gives)", earlier.field.name,
                           earlier.position + 1));
      }
      columns.push_back({position, std::move(*field)});
    } catch (const Error& error) {
      refuse(fmt::format("line {}, column {}: {}", line, position + 1, error.what()));
    }
  }
  for (const FieldPath& part : table.primary_key) {
    const auto gives_it = [&](const CsvColumn& column) { return column.field.name == part.name; };
    if (std::ranges::any_of(columns, gives_it)) continue;
    refuse(fmt::format(R"(line {0}: the header has no column for "{1}" of the primary key; choose )"
                       "one with --column '{2}={1}'",
                       line, part.name, has_name(header, 0, options) ? "HEADER" : ""));
  }
  return columns;
}

}  // namespace wakedb::cli
