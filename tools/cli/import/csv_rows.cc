#include "import/csv_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <functional>
#include <utility>

#include "import/cell_value.h"
#include "import/field_names.h"
#include "program/csv.h"
#include "program/json_parts.h"
#include "program/quantities.h"
#include "program/text_parts.h"
#include "refuse.h"

namespace wakedb::cli {
namespace {

constexpr std::size_t header_search_bytes = std::size_t{256} << 10;

bool is_blank(const CsvCell& cell) { return program::trimmed(cell.text).empty(); }

bool is_null_marker(std::string_view text, const FileOptions& options) {
  return std::ranges::find(options.nulls, text) != options.nulls.end();
}

}  // namespace

CsvRows::CsvRows(const CsvReader::Source& source, const TableDef& table, FileOptions options)
    : table_(table), options_(std::move(options)), nulls_are_named_(!options_.nulls.empty()) {
  if (options_.quoting == Quoting::backslashes) options_.nulls.emplace_back(database_null);
  std::string beginning;
  std::exception_ptr failure;
  try {
    while (beginning.size() < header_search_bytes && source(beginning)) continue;
  } catch (const Error&) {
    // It is thrown again when the reader gets there, and so knows the line.
    failure = std::current_exception();
  }
  place_ = find_header(beginning, table, options_);
  reader_.emplace(
      [source, failure, rest = beginning.substr(place_.offset)](std::string& bytes) mutable {
        if (rest.empty() && failure) std::rethrow_exception(failure);
        if (rest.empty()) return source(bytes);
        bytes += std::exchange(rest, {});
        return true;
      },
      CsvDialect{place_.delimiter, options_.quoting}, place_.line);
  reader_->next(header_);
  header_ = aligned_header(std::move(header_), options_);
  columns_ = match_columns(header_, place_.line, table, options_);

  // No field's name needs quotes or spaces, so the header shows the habits of the file's writer.
  const auto is_quoted = [&](const CsvColumn& column) { return header_[column.position].quoted; };
  const auto is_padded = [&](const CsvColumn& column) {
    const std::string& name = header_[column.position].text;
    return column.position == 0 || program::trimmed(name) != name;
  };
  header_is_quoted_ = std::ranges::all_of(columns_, is_quoted);
  is_own_export_ = std::ranges::all_of(header_, [this](const CsvCell& cell) {
    return cell.quoted == (header_.size() > 1 && &cell == header_.data());
  });
  cells_are_padded_ = columns_.size() > 1 && std::ranges::all_of(columns_, is_padded);
  numbers_ = NumberReader(options_.decimal_mark, /*points_may_group=*/place_.delimiter == ';');
  const bool may_be_from_database =
      (place_.delimiter == '\t' || header_.size() == 1) && !header_is_quoted_;
  if (may_be_from_database && !options_.quoting) escapes_.emplace();

  if (options_.header_line) return;
  for (const LinePlace& title : place_.titles) {
    const auto above = std::string_view(beginning).substr(0, place_.offset);
    check_title(first_record(above.substr(title.offset), place_.delimiter, options_), title.line);
  }
}

void CsvRows::check_named_columns() const {
  UnmetNames unmet(options_);
  for (const CsvCell& cell : header_) unmet.meet(cell.text);
  unmet.check(fmt::format("line {}: the header has no column", place_.line));
}

std::optional<std::string_view> CsvRows::next() {
  do {
    if (!reader_->next(cells_)) {
      if (escapes_) escapes_->check();
      return std::nullopt;
    }
    // Files that were joined end to end keep their byte-order marks.
    std::string& first = cells_[0].text;
    if (!cells_[0].quoted && first.starts_with("\xEF\xBB\xBF")) first.erase(0, 3);
  } while (holds_no_row() || is_decoration());
  check_shape();
  build_object();
  ++rows_;
  return json_;
}

std::vector<std::string> CsvRows::remarks() const {
  std::vector<std::string> sentences;
  if (!place_.titles.empty() && !options_.header_line) {
    sentences.push_back(fmt::format("passed over {} of text above the header, which is on line {}",
                                    program::counted(place_.titles.size(), "line"), place_.line));
  }
  if (has_row_numbers_) {
    sentences.emplace_back(
        "passed over the row numbers in the first column, which has no name; --column '=FIELD' "
        "would read them");
  }
  for (const auto& [word, cells] : null_words_) {
    sentences.push_back(
        fmt::format("read {0} as text in {1}; if it stands for an absent value, import the file "
                    "with --null {0}",
                    word, program::counted(cells, "cell")));
  }
  return sentences;
}

bool CsvRows::is_key(const CsvColumn& column) const {
  return std::ranges::find(table_.primary_key, column.field.name, &FieldPath::name) !=
         table_.primary_key.end();
}

// Whether the cells in the key's columns could be a key.
bool CsvRows::holds_key(const std::vector<CsvCell>& cells) const {
  return std::ranges::all_of(columns_, [&](const CsvColumn& column) {
    if (!is_key(column)) return true;
    if (column.position >= cells.size() || is_blank(cells[column.position])) return false;
    try {
      std::string json;
      NumberReader numbers(options_.decimal_mark, false);
      append_cell_json(json, column.field.leaf(), {cells[column.position].text}, numbers);
      return true;
    } catch (const Error&) {
      return false;
    }
  });
}

// A row with a mistake in it must not pass for a title either, so either sign of one is enough.
void CsvRows::check_title(const std::vector<CsvCell>& cells, std::uint64_t title_line) const {
  const auto width = static_cast<std::size_t>(
      std::ranges::find_if_not(header_.rbegin(), header_.rend(), is_blank).base() -
      header_.begin());
  const bool is_as_wide =
      cells.size() >= width && std::ranges::count_if(cells, std::not_fn(is_blank)) > 1;
  const bool is_keyed = (cells.size() > 1 || width <= 1) && holds_key(cells);
  if (!is_as_wide && !is_keyed) return;
  refuse(fmt::format(
      "line {0}: this may be a title, or a row that stands above the header on line {1}; move the "
      "header to the top, or pass over all that is above it with --header-line {1}",
      title_line, place_.line));
}

bool CsvRows::holds_no_row() const {
  const auto is_marked_as_in_header = [](const CsvCell& cell, const CsvCell& name) {
    return cell.quoted == name.quoted && cell.text == name.text;
  };
  if (is_own_export_ && header_.size() > 1 && std::ranges::any_of(cells_, &CsvCell::quoted)) {
    return std::ranges::equal(cells_, header_, is_marked_as_in_header);
  }
  if (is_own_export_ && cells_[0].quoted && !cells_[0].text.empty()) return false;
  if (header_.size() == 1 && cells_[0].quoted && cells_[0].text.empty()) {
    return !quoted_empty_is_text();
  }
  if (std::ranges::all_of(cells_, is_blank)) return true;
  if (!std::ranges::equal(cells_, header_, {}, &CsvCell::text, &CsvCell::text)) return false;
  // Files that were joined end to end repeat their header. Only text could be mistaken for it.
  const auto is_text = [](const CsvColumn& column) { return is_plain_text(column.field.leaf()); };
  if (!std::ranges::all_of(columns_, is_text)) return true;
  if (options_.header_line) return false;
  refuse(fmt::format(
      "line {}: this may be a row, or the header over again; remove it, or read it as a row with "
      "--header-line {}",
      line(), place_.line));
}

// Whether the record is a line that a program drew around a table, and the user wants it left out.
bool CsvRows::is_decoration() {
  if (options_.skips_decoration == false) return false;
  const bool is_rule = (rows_ == 0 || has_rules_) && looks_like_rule(cells_);
  if (!is_rule && !looks_like_row_count(cells_, rows_)) return false;
  if (!options_.skips_decoration) {
    refuse(fmt::format(
        "line {}: this may be a row, or the {} of a table that was printed for people; export it "
        "as CSV, or say which with --decoration skip or --decoration keep",
        line(), is_rule ? "rule under the header" : "count at the foot"));
  }
  // A table with rules has its columns lined up with spaces.
  if (is_rule) has_rules_ = cells_are_padded_ = true;
  return true;
}

void CsvRows::check_shape() {
  // Even if the last cell is empty: a row name before an empty last column looks just the same.
  if (rows_ == 0 && cells_.size() == header_.size() + 1 && !options_.extra_cell_is_first) {
    refuse(fmt::format(
        "line {}, column {}: the row has one cell more than the header; if it begins with a row "
        "name, as R's write.table writes, say so with --extra-cell first, and {}",
        line(), cells_.size(),
        is_blank(cells_.back()) ? "if it only ends with a delimiter, with --extra-cell last"
                                : "if a cell holds the delimiter, put it in quotes"));
  }
  for (std::size_t at = 0; at < std::max(cells_.size(), header_.size()); ++at) {
    const bool in_header = at < header_.size();
    const bool is_named =
        in_header && (!is_blank(header_[at]) || (at == 0 && columns_[0].position == 0));
    if (is_named && at >= cells_.size()) {
      refuse(fmt::format(
          "line {}, column {}: the row ends here, before the header does{}", line(), at + 1,
          cells_[0].text == "```" ? "; remove the Markdown fence around the rows" : ""));
    }
    if (is_named || at >= cells_.size() || is_blank(cells_[at])) continue;
    if (in_header && is_skipped("", options_)) continue;
    if (at == 0 &&
        program::trimmed(cells_[0].text).find_first_not_of("0123456789") == std::string::npos) {
      has_row_numbers_ = true;
      continue;
    }
    refuse(fmt::format("line {}, column {}: the header has no name for this value; {}", line(),
                       at + 1,
                       at == 0     ? "choose its field with --column '=FIELD', or leave the "
                                     "column out with --skip-column ''"
                       : in_header ? "leave such columns out with --skip-column ''"
                                   : "a cell that holds the delimiter needs quotes"));
  }
}

// A writer that quotes every cell, and has no word for an absent value, can write one only as "".
bool CsvRows::quoted_empty_is_text() const {
  return options_.quoted_empty_is_text.value_or(!header_is_quoted_ || !options_.nulls.empty() ||
                                                !std::ranges::all_of(cells_, &CsvCell::quoted));
}

// Empty if the cell clears its field.
std::optional<std::string_view> CsvRows::text_of(const CsvColumn& column) const {
  const CsvCell& cell = cells_[column.position];
  const FieldDef& field = column.field.leaf();
  const bool keeps_spaces = is_plain_text(field) && (cell.quoted || !cells_are_padded_);
  const std::string_view text = keeps_spaces ? cell.text : program::trimmed(cell.text);
  // Only in text do quotes make a value of what would otherwise be absent.
  const bool is_quoted_text =
      cell.quoted && (is_plain_text(field) || (field.kind == Kind::bytes && !field.vector));
  const bool is_absent = text.empty() ? !(is_quoted_text && quoted_empty_is_text())
                                      : !is_quoted_text && is_null_marker(text, options_);
  return is_absent ? std::nullopt : std::optional(text);
}

// Refuses what its field would take, but the file's writer may have meant otherwise.
void CsvRows::check_text(const CsvColumn& column, std::string_view text) {
  if (!program::is_utf8(text)) {
    refuse(
        "the text is not UTF-8; save the file as UTF-8, or say what it is, as with "
        "--encoding windows-1252");
  }
  if (cells_[column.position].quoted) return;
  const FieldDef& field = column.field.leaf();
  check_null_word(column, text);
  if (escapes_) escapes_->add(field, text, line(), column.position + 1);
  if (!is_plain_text(field)) return;
  if (!options_.quoting && text.find('\\') != std::string_view::npos &&
      is_null_marker(database_null, options_)) {
    refuse(R"(a file with \N may have escapes such as \t too; say whether it does with --quoting )"
           "backslash or --quoting double");
  }
  if (looks_rounded(text) && is_key(column)) {
    refuse(
        fmt::format("the key {} looks like a number that a spreadsheet rounded; export the "
                    "column as text, or put the cell in quotes if it is right",
                    text));
  }
}

void CsvRows::check_null_word(const CsvColumn& column, std::string_view text) {
  if (nulls_are_named_ || (text != database_null && text != "NA" && text != "NULL")) return;
  const FieldDef& field = column.field.leaf();
  // NA is a word too, but not from a writer that puts its words in quotes.
  const bool may_be_word = (is_plain_text(field) || field.enumeration != nullptr) &&
                           !header_is_quoted_ && text != database_null;
  if (!may_be_word) {
    refuse(
        fmt::format("{0} may stand for an absent value; say so with --null '{0}', or say that "
                    "nothing does with --null ''",
                    text));
  }
  // A key cannot be absent, and an enum takes only the names that it has.
  if (is_plain_text(field) && !is_key(column)) ++null_words_[std::string(text)];
}

// Whether the text begins with an apostrophe that is there only for a spreadsheet.
bool CsvRows::is_guarded(const CsvColumn& column, std::string_view text) const {
  if (!program::has_formula_guard(text)) return false;
  if (options_.removes_formula_guards) return *options_.removes_formula_guards;
  if (is_own_export_ && cells_[column.position].quoted) return true;
  refuse(
      "the apostrophe may be part of the text, or only keep a spreadsheet from taking it for a "
      "formula; say which with --formula-guard keep or --formula-guard remove");
}

void CsvRows::build_object() {
  json_.assign(1, '{');
  for (const CsvColumn& column : columns_) {
    const FieldPath& path = column.field;
    json_.append(json_.size() == 1 ? "\"" : ",\"").append(path.name).append("\":");
    std::optional<std::string_view> text = text_of(column);
    if (!text) {
      json_ += "null";
      continue;
    }
    try {
      if (is_guarded(column, *text)) text->remove_prefix(1);
      check_text(column, *text);
      append_cell_json(json_, path.leaf(),
                       {*text, line(), std::ranges::any_of(path.steps, &FieldDef::secret)},
                       numbers_);
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("line {}, column {} ({}): {}", line(),
                                            column.position + 1, path.name, error.what()));
    }
  }
  json_ += '}';
}

}  // namespace wakedb::cli
