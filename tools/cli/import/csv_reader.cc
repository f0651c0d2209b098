#include "import/csv_reader.h"

#include <fmt/format.h>
#include <wakedb/error.h>
#include <wakedb/limits.h>

#include <utility>

namespace wakedb::cli {

CsvReader::CsvReader(Source source, char delimiter, std::uint64_t first_line)
    : source_(std::move(source)),
      delimiter_(delimiter),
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
  const std::string_view line_break = take_line_break();
  if (line_break.empty() && peek() != end_of_input) {
    refuse(R"(there is text after the closing quote; a quote within a cell is written "")");
  }
  if (own_line_break_.empty()) own_line_break_ = line_break;
  return true;
}

void CsvReader::read_cell(CsvCell& cell) {
  const auto take_space = [&] { return delimiter_ != ' ' && take(' '); };
  cell.text.clear();
  while (take_space()) cell.text += ' ';
  cell.quoted = take('"');
  if (!cell.quoted) return read_until(delimiter_, cell.text);
  cell.text.clear();
  read_quoted(cell.text);
  while (take_space()) continue;
}

void CsvReader::read_quoted(std::string& text) {
  for (;;) {
    read_until('"', text);
    if (take('"')) {
      if (!take('"')) return;
      text += '"';
      continue;
    }
    const std::string_view line_break = take_line_break();
    if (line_break.empty()) refuse("the quote that opens this cell is never closed");
    text += line_break == own_line_break_ ? "\n" : line_break;
  }
}

// It also stops at a line break, and at the end.
void CsvReader::read_until(char stop, std::string& text) {
  while (peek() != end_of_input) {
    std::size_t end = at_;
    while (end < buffer_.size() && buffer_[end] != stop && buffer_[end] != '\n' &&
           buffer_[end] != '\r') {
      ++end;
    }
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
