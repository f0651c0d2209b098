#include "import/csv_reader.h"

#include <fmt/format.h>
#include <wakedb/error.h>
#include <wakedb/limits.h>

#include <utility>

namespace wakedb::cli {

CsvReader::CsvReader(Source source, CsvDialect dialect, std::uint64_t first_line)
    : source_(std::move(source)),
      delimiter_(dialect.delimiter),
      quoting_(dialect.quoting),
      line_(first_line),
      record_line_(first_line) {}

bool CsvReader::next(std::vector<CsvCell>& cells) {
  record_line_ = line_;
  record_bytes_ = 0;
  column_ = 1;
  if (peek() == end_of_input) return false;
  for (;; ++column_) {
    if (column_ > most_columns) refuse(fmt::format("there are over {} columns", most_columns));
    if (cells.size() < column_) cells.emplace_back();
    read_cell(cells[column_ - 1]);
    if (!take(delimiter_)) break;
  }
  cells.resize(column_);
  if (take_line_break().empty() && peek() != end_of_input) {
    refuse(R"(there is text after the closing quote; write a quote within a cell as "", or read )"
           "all quotes as text with --quoting none");
  }
  return true;
}

void CsvReader::read_cell(CsvCell& cell) {
  const auto take_space = [&] { return delimiter_ != ' ' && take(' '); };
  cell.text.clear();
  if (quoting_ == Quoting::backslashes) return read_escaped(cell);
  while (take_space()) cell.text += ' ';
  cell.quoted = quoting_ != Quoting::none && take('"');
  if (!cell.quoted) return read_until(delimiter_, delimiter_, cell.text);
  cell.text.clear();
  read_quoted(cell.text);
  while (take_space()) continue;
}

void CsvReader::read_quoted(std::string& text) {
  const std::uint64_t first_line = line_;
  for (;;) {
    read_until('"', '"', text);
    if (take('"')) {
      if (!take('"')) break;
      text += '"';
      continue;
    }
    const std::string_view line_break = take_line_break();
    if (line_break.empty()) {
      refuse("the quote that opens this cell is never closed; --quoting none reads quotes as text");
    }
    text += line_break;
  }
  // Files with commas or semicolons always quote. Those with tabs or bars often do not, and there a
  // stray quote would swallow the rows up to the next one.
  if (!quoting_ && delimiter_ != ',' && delimiter_ != ';' && line_ != first_line &&
      text.find(delimiter_) != std::string::npos) {
    refuse(
        fmt::format("the quotes here and on line {} may enclose one cell, or be text in separate "
                    "rows; say which with --quoting double or --quoting none",
                    line_));
  }
}

void CsvReader::read_escaped(CsvCell& cell) {
  using namespace std::string_view_literals;
  constexpr std::string_view letters = "0bfnrtvZ";
  constexpr std::string_view controls = "\0\b\f\n\r\t\v\x1A"sv;
  std::size_t escapes = 0;
  for (read_until(delimiter_, '\\', cell.text); take('\\'); ++escapes) {
    if (peek() == end_of_input) refuse("the input ends in a backslash");
    const auto next = static_cast<char>(peek());
    take(next);
    if (next == '\n') ++line_;
    const std::size_t known = letters.find(next);
    cell.text += known != std::string_view::npos ? controls[known] : next;
    read_until(delimiter_, '\\', cell.text);
  }
  const bool is_null = escapes == 1 && cell.text == "N";
  cell.quoted = !is_null && (escapes != 0 || cell.text.empty());
  if (is_null) cell.text = database_null;
}

// It also stops at a line break, and at the end.
void CsvReader::read_until(char stop, char other_stop, std::string& text) {
  const auto stops = [&](char c) { return c == stop || c == other_stop || c == '\n' || c == '\r'; };
  while (peek() != end_of_input) {
    std::size_t end = at_;
    while (end < buffer_.size() && !stops(buffer_[end])) ++end;
    text.append(buffer_, at_, end - at_);
    record_bytes_ += end - at_;
    at_ = end;
    if (at_ < buffer_.size()) return;
  }
}

std::string_view CsvReader::take_line_break() {
  std::string_view found;
  if (take('\r')) {
    found = take('\n') ? "\r\n" : "\r";
  } else if (take('\n')) {
    found = "\n";
  }
  if (!found.empty()) ++line_;
  return found;
}

int CsvReader::peek() {
  if (record_bytes_ > limits::input_line_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("line {}, column {}: the row is over the limit of {} bytes; is a quote "
                            "left open?",
                            record_line_, column_, limits::input_line_bytes));
  }
  while (at_ == buffer_.size()) {
    buffer_.clear();
    at_ = 0;
    try {
      if (!source_(buffer_)) return end_of_input;
    } catch (const Error& error) {
      throw Error(error.code(),
                  fmt::format("line {}, column {}: {}", line_, column_, error.what()));
    }
  }
  return static_cast<std::uint8_t>(buffer_[at_]);
}

bool CsvReader::take(char wanted) {
  if (peek() != static_cast<std::uint8_t>(wanted)) return false;
  ++at_;
  ++record_bytes_;
  return true;
}

void CsvReader::refuse(std::string_view problem) const {
  throw Error(ErrorCode::invalid_argument,
              fmt::format("line {}, column {}: {}", record_line_, column_, problem));
}

}  // namespace wakedb::cli
