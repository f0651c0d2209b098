#include "import/csv_header.h"

#include <fmt/format.h>
#include <wakedb/error.h>

#include <algorithm>
#include <utility>

#include "import/cell_value.h"
#include "program/terminal_text.h"

namespace wakedb::cli {
namespace {

constexpr std::size_t most_title_lines = 100;
constexpr std::size_t longest_shown_name = 40;

// One of exactly this name is the only match.
std::vector<const FieldDef*> fields_named(const ObjectDef& object, std::string_view name) {
  std::vector<const FieldDef*> fields;
  const std::string wanted = folded(name);
  for (const FieldDef& field : object.fields) {
    if (field.name == trimmed(name)) return {&field};
    if (folded(field.name) == wanted) fields.push_back(&field);
  }
  return fields;
}

struct Fit {
  bool has_key = false;
  std::size_t fields = 0;

  auto operator<=>(const Fit&) const = default;
};

// How well the record that begins `text` would do as the header.
Fit fit_of(std::string_view text, const TableDef& table, char delimiter) {
  const auto source = [&](std::string& bytes) {
    const std::string_view block = text.substr(0, 4096);
    text.remove_prefix(block.size());
    bytes += block;
    return !block.empty();
  };
  std::vector<CsvCell> cells;
  try {
    CsvReader(source, delimiter).next(cells);
  } catch (const Error&) {
    return {};
  }
  std::vector<const FieldDef*> named;
  for (const CsvCell& cell : cells) {
    const auto fields = fields_named(*table.object, cell.text.substr(0, cell.text.find('.')));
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

std::string names_of(const ObjectDef& object) {
  std::string names;
  for (const FieldDef& field : object.fields) {
    if (!field.deprecated) names.append(names.empty() ? "" : ", ").append(field.name);
  }
  return program::clipped(names, 400);
}

FieldPath path_named(const TableDef& table, std::string_view name, const std::string& place) {
  FieldPath path;
  const ObjectDef* object = table.object;
  const auto refuse = [&](std::string_view problem) {
    throw Error(ErrorCode::invalid_argument, fmt::format("{} {}", place, problem));
  };
  for (;;) {
    const std::size_t dot = name.find('.');
    const std::vector<const FieldDef*> fields = fields_named(*object, name.substr(0, dot));
    if (fields.empty()) {
      refuse(
          fmt::format("is no field of {}, which has {}; rename it, or leave it out with "
                      "--skip-column",
                      path.steps.empty() ? table.name : path.name, names_of(*object)));
    }
    if (fields.size() > 1) {
      refuse(fmt::format(R"(matches both "{}" and "{}"; spell it exactly)", fields[0]->name,
                         fields[1]->name));
    }
    path.name.append(path.steps.empty() ? "" : ".").append(fields[0]->name);
    path.steps.push_back(fields[0]);
    if (dot == std::string_view::npos) return path;
    object = fields[0]->object;
    if (object == nullptr || fields[0]->vector) {
      refuse(fmt::format(R"(goes into "{}", which is not a single table or struct)", path.name));
    }
    name.remove_prefix(dot + 1);
  }
}

}  // namespace

HeaderPlace find_header(std::string_view beginning, const TableDef& table, char delimiter) {
  HeaderPlace best;
  Fit best_fit;
  HeaderPlace here;
  while (here.offset < beginning.size() && here.title_lines <= most_title_lines) {
    const std::string_view rest = beginning.substr(here.offset);
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    if (const char declared = here.title_lines == 0 ? declared_delimiter(line) : '\0') {
      if (delimiter == 0) delimiter = declared;
    } else if (line.find_first_not_of(" \t,;|\"") != std::string_view::npos) {
      for (const char candidate : delimiter != 0 ? std::string(1, delimiter) : ",;\t|") {
        const Fit fit = fit_of(rest, table, candidate);
        if (fit <= best_fit) continue;
        best_fit = fit;
        best = here;
        best.delimiter = candidate;
      }
      if (best_fit.has_key) return best;
      ++here.title_lines;
    }
    here.offset += line.size() + (rest.substr(line.size()).starts_with("\r\n") ? 2 : 1);
    ++here.line;
  }
  if (best_fit.fields != 0) return best;
  throw Error(ErrorCode::invalid_argument,
              beginning.starts_with("PK\x03\x04")
                  ? "line 1: this is a workbook or an archive; save it as CSV"
                  : fmt::format("line 1: it is not JSON, and no header names the fields of {}: {}",
                                table.name, names_of(*table.object)));
}

std::vector<CsvColumn> match_columns(const std::vector<CsvCell>& header, std::uint64_t line,
                                     const TableDef& table,
                                     const std::vector<std::string>& skipped) {
  std::vector<CsvColumn> columns;
  for (std::size_t position = 0; position < header.size(); ++position) {
    const std::string_view name = trimmed(header[position].text);
    if (name.empty() || std::ranges::find(skipped, folded(name), folded) != skipped.end()) continue;
    const std::string place = fmt::format(R"(line {}, column {}: "{}")", line, position + 1,
                                          program::clipped(name, longest_shown_name));
    FieldPath field = path_named(table, name, place);
    for (const CsvColumn& earlier : columns) {
      const auto [ours, theirs] = std::ranges::mismatch(field.steps, earlier.field.steps);
      if (ours != field.steps.end() && theirs != earlier.field.steps.end()) continue;
      throw Error(ErrorCode::invalid_argument,
                  fmt::format(R"({} repeats field "{}", which column {} gives)", place,
                              earlier.field.name, earlier.position + 1));
    }
    columns.push_back({position, std::move(field)});
  }
  for (const FieldPath& part : table.primary_key) {
    const auto gives_it = [&](const CsvColumn& column) { return column.field.name == part.name; };
    if (std::ranges::any_of(columns, gives_it)) continue;
    throw Error(ErrorCode::invalid_argument,
                fmt::format(R"(line {}: the header has no column for "{}" of the primary key)",
                            line, part.name));
  }
  std::ranges::sort(columns, [](const CsvColumn& left, const CsvColumn& right) {
    return std::ranges::lexicographical_compare(left.field.steps, right.field.steps, {},
                                                &FieldDef::id, &FieldDef::id);
  });
  return columns;
}

}  // namespace wakedb::cli
