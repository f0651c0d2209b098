#include "import/csv_rows.h"

#include <fmt/format.h>
#include <wakedb/error.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "program/json_parts.h"

namespace wakedb::cli {
namespace {

constexpr std::size_t header_search_bytes = std::size_t{256} << 10;

bool is_blank(const CsvCell& cell) { return trimmed(cell.text).empty(); }

[[noreturn]] void refuse(const std::string& problem) {
  throw Error(ErrorCode::invalid_argument, problem);
}

}  // namespace

CsvRows::CsvRows(const CsvReader::Source& source, const TableDef& table, const CsvOptions& options)
    : table_(table) {
  std::string beginning;
  std::exception_ptr failure;
  try {
    while (beginning.size() < header_search_bytes && source(beginning)) continue;
  } catch (const Error&) {
    // It is thrown again when the reader gets there, and so knows the line.
    failure = std::current_exception();
  }
  place_ = find_header(beginning, table, options.delimiter);
  reader_.emplace(
      [source, failure, rest = beginning.substr(place_.offset)](std::string& bytes) mutable {
        if (rest.empty() && failure) std::rethrow_exception(failure);
        if (rest.empty()) return source(bytes);
        bytes += std::exchange(rest, {});
        return true;
      },
      place_.delimiter, place_.line);
  reader_->next(header_);
  columns_ = match_columns(header_, place_.line, table, options.skipped_columns);

  // No field's name needs quotes or spaces, so the header shows the habits of the file's writer.
  const auto is_quoted = [&](const CsvColumn& column) { return header_[column.position].quoted; };
  const auto is_padded = [&](const CsvColumn& column) {
    const std::string& name = header_[column.position].text;
    return column.position == 0 || trimmed(name) != name;
  };
  quoted_empty_is_text_ =
      options.quoted_empty_is_text.value_or(!std::ranges::all_of(columns_, is_quoted));
  cells_are_padded_ = columns_.size() > 1 && std::ranges::all_of(columns_, is_padded);
  numbers_ = {.decimal_mark = options.decimal_mark, .points_may_group = place_.delimiter == ';'};
}

std::optional<std::string_view> CsvRows::next() {
  do {
    if (!reader_->next(cells_)) return std::nullopt;
    // Files that were joined end to end keep their byte-order marks.
    std::string& first = cells_[0].text;
    if (!cells_[0].quoted && first.starts_with("\xEF\xBB\xBF")) first.erase(0, 3);
  } while (holds_no_row());
  check_shape();
  build_object();
  return json_;
}

bool CsvRows::holds_no_row() const {
  if (header_.size() == 1 && cells_[0].quoted && quoted_empty_is_text_) return false;
  // With one column, a repeated header cannot be told from a value.
  const bool repeats_header =
      columns_.size() > 1 &&
      std::ranges::equal(cells_, header_, {}, &CsvCell::text, &CsvCell::text);
  return repeats_header || std::ranges::all_of(cells_, is_blank);
}

void CsvRows::check_shape() const {
  for (std::size_t at = 0; at < std::max(cells_.size(), header_.size()); ++at) {
    const bool is_named = at < header_.size() && !is_blank(header_[at]);
    if (is_named && at >= cells_.size()) {
      refuse(fmt::format("line {}, column {}: the row ends here, before the header does", line(),
                         at + 1));
    }
    if (!is_named && at < cells_.size() && !is_blank(cells_[at])) {
      refuse(
          fmt::format("line {}, column {}: the header has no name for this value; a cell that "
                      "holds the delimiter needs quotes",
                      line(), at + 1));
    }
  }
}

// Empty if the cell leaves its field absent.
std::optional<std::string_view> CsvRows::text_of(const CsvColumn& column) const {
  const CsvCell& cell = cells_[column.position];
  const FieldDef& field = column.field.leaf();
  const bool keeps_spaces = is_plain_text(field) && (cell.quoted || !cells_are_padded_);
  const std::string_view text = keeps_spaces ? cell.text : trimmed(cell.text);
  const bool can_be_empty = is_plain_text(field) || (field.kind == Kind::bytes && !field.vector);
  if (text.empty() && !(cell.quoted && quoted_empty_is_text_ && can_be_empty)) return std::nullopt;
  return text;
}

void CsvRows::append_value(const CsvColumn& column, std::string_view text) {
  const FieldPath& path = column.field;
  try {
    if (!program::is_utf8(text)) {
      refuse(
          "the text is not UTF-8; save the file as UTF-8, or say what it is, as with "
          "--encoding windows-1252");
    }
    if (is_plain_text(path.leaf()) && !cells_[column.position].quoted && looks_rounded(text) &&
        std::ranges::find(table_.primary_key, path.name, &FieldPath::name) !=
            table_.primary_key.end()) {
      refuse(
          fmt::format("the key {} looks like a number that a spreadsheet rounded; export the "
                      "column as text, or put the cell in quotes if it is right",
                      text));
    }
    append_cell_json(json_, path.leaf(), text, numbers_,
                     std::ranges::any_of(path.steps, &FieldDef::secret));
  } catch (const Error& error) {
    refuse(fmt::format("line {}, column {} ({}): {}", line(), column.position + 1, path.name,
                       error.what()));
  }
}

// The columns of a nested table are next to each other, so each object is opened once.
void CsvRows::build_object() {
  json_.assign(1, '{');
  std::vector<const FieldDef*> open;
  const auto begin_member = [&](const FieldDef& field) {
    json_.append(json_.back() == '{' ? "\"" : ",\"").append(field.name).append("\":");
  };
  for (const CsvColumn& column : columns_) {
    const std::optional<std::string_view> text = text_of(column);
    if (!text) continue;
    const std::vector<const FieldDef*>& steps = column.field.steps;
    for (; std::ranges::mismatch(open, steps).in1 != open.end(); open.pop_back()) json_ += '}';
    while (open.size() + 1 < steps.size()) {
      open.push_back(steps[open.size()]);
      begin_member(*open.back());
      json_ += '{';
    }
    begin_member(*steps.back());
    append_value(column, *text);
  }
  json_.append(open.size() + 1, '}');
}

}  // namespace wakedb::cli
