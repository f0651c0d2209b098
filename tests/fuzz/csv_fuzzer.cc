// CSV input. The first line gives the delimiter, the decimal mark, the meaning of "" and the
// quoting, a character each, with ? for one that is to be found. The rest is the file.

#include <wakedb/json.h>

#include "fuzz/chunked_input.h"
#include "fuzz/row_checks.h"
#include "fuzz/target.h"
#include "import/csv_rows.h"
#include "row_edit.h"

namespace wakedb::fuzz {
namespace {

using Records = std::vector<std::vector<std::string>>;

cli::CsvReader::Source source_of(std::string_view bytes, std::size_t chunk_bytes = SIZE_MAX) {
  return [bytes, chunk_bytes](std::string& out) mutable {
    const std::string_view chunk = bytes.substr(0, chunk_bytes);
    bytes.remove_prefix(chunk.size());
    out += chunk;
    return !chunk.empty();
  };
}

struct Reading {
  Records records;
  std::vector<std::uint64_t> lines;
  std::string refusal;

  bool operator==(const Reading&) const = default;
};

Reading read_records(std::string_view bytes, cli::CsvDialect dialect,
                     std::size_t chunk_bytes = SIZE_MAX) {
  cli::CsvReader reader(source_of(bytes, chunk_bytes), dialect);
  Reading reading;
  reading.refusal = refusal_of([&] {
    for (std::vector<cli::CsvCell> cells; reader.next(cells);) {
      reading.lines.push_back(reader.line());
      auto& record = reading.records.emplace_back();
      for (const cli::CsvCell& cell : cells) record.push_back(cell.text);
    }
  });
  return reading;
}

std::string in_quotes(std::string_view text) {
  std::string cell = "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

void check_records(std::string_view bytes, cli::CsvDialect dialect) {
  const char delimiter = dialect.delimiter;
  const Reading whole = read_records(bytes, dialect);
  require(read_records(bytes, dialect, chunk_bytes_for(bytes)) == whole);

  std::string plain;
  std::string quoted;
  for (const auto& record : whole.records) {
    for (const std::string& cell : record) {
      const char end = &cell == &record.back() ? '\n' : delimiter;
      plain += cell + end;
      quoted += in_quotes(cell) + end;
    }
  }
  require(read_records(quoted, {delimiter, cli::Quoting::double_quotes}).records == whole.records);
  if (bytes.find_first_of("\"\r\\") == std::string_view::npos && bytes.ends_with('\n')) {
    require_same(plain, bytes);
  }
}

std::vector<RowBuffer> read_rows(std::string_view bytes, const cli::FileOptions& options) {
  const TableDef& table = sample_schema().table("things");
  cli::CsvRows reader(source_of(bytes), table, options);
  std::vector<RowBuffer> rows;
  while (const auto object = reader.next()) rows.push_back(cli::RowEdit(table, *object).new_row());
  return rows;
}

// Whatever a cell holds, it gives one field only, and a refusal does not quote it if it is secret.
void check_as_cell(const std::string& text, cli::FileOptions options) {
  options.delimiter = ',';
  options.quoting.reset();
  std::vector<RowBuffer> rows;
  const auto read = [&](const std::string& column, const std::string& cell) {
    const std::string file = "team,id," + column + "\na,1," + in_quotes(cell) + '\n';
    return refusal_of([&] { rows = read_rows(file, options); });
  };
  for (const char* column : {"pin", "vault.size", "vault"}) {
    require(read(column, text + "31337").find("31337") == std::string::npos);
  }
  require(read("flag", "").empty());
  const RowBuffer bare = rows.at(0);
  for (const char* column : {"doc", "tags", "part", "f64", "access", "name"}) {
    if (!read(column, text).empty()) continue;
    require(rows.size() == 1);
    for (const FieldDef* field : changed_fields(bare.row(), rows[0].row())) {
      require_same(field->name, column);
      if (field->name != "name") continue;
      require(read_field(rows[0].row(), {column, {field}}).variant() == Value(text).variant());
    }
  }
}

cli::FileOptions options_of(std::string line) {
  line.resize(4, '?');
  cli::FileOptions options{
      .renamed_columns = {{"No.", "id"}}, .skipped_columns = {"notes"}, .nulls = {"NA"}};
  if (std::string_view("?\"\r").find(line[0]) == std::string_view::npos) {
    options.delimiter = line[0];
  }
  if (line[1] == '.' || line[1] == ',') options.decimal_mark = line[1];
  if (line[2] != '?') options.quoted_empty_is_text = line[2] == 't';
  if (line[3] == 'd') options.quoting = cli::Quoting::double_quotes;
  if (line[3] == 'n') options.quoting = cli::Quoting::none;
  if (line[3] == 'b') options.quoting = cli::Quoting::backslashes;
  return options;
}

}  // namespace

bool try_input(std::string_view input) {
  const cli::FileOptions options = options_of(std::string(take_until(input, '\n')));
  check_records(input, {options.delimiter != 0 ? options.delimiter : ',', options.quoting});
  if (input.size() < 100) check_as_cell(std::string(input), options);

  std::vector<RowBuffer> rows;
  const bool accepted = accepts([&] { rows = read_rows(input, options); });
  for (const RowBuffer& row : rows) check_row(row.row());
  return accepted;
}

}  // namespace wakedb::fuzz
