#include "text_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "program/terminal_text.h"

namespace wakedb::cli {
namespace {

using program::display_width;

constexpr std::size_t rows_held_back = 500;
constexpr std::size_t gap = 2;
// Columns are left out rather than cut to less than this.
constexpr std::size_t narrowest_cut = 20;

}  // namespace

TextTable::TextTable(program::Output& output, std::vector<Column> columns)
    : output_(output), columns_(std::move(columns)), needed_(columns_.size()) {}

void TextTable::add(std::vector<std::string> cells) {
  for (std::size_t column = 0; column < cells.size(); ++column) {
    if (columns_[column].expendable) {
      cells[column] = program::clipped(cells[column], output_.columns() + 1);
    }
    needed_[column] = std::max(needed_[column], display_width(cells[column]));
  }
  rows_.push_back(std::move(cells));
  if (rows_.size() == rows_held_back) flush();
}

void TextTable::flush() {
  if (rows_.empty()) return;
  if (std::vector<std::size_t> widths = fit(); widths != widths_) {
    widths_ = std::move(widths);
    std::vector<std::string> titles(columns_.size());
    std::ranges::transform(columns_, titles.begin(), &Column::title);
    print(titles, true);
  }
  for (const std::vector<std::string>& cells : rows_) print(cells, false);
  rows_.clear();
}

std::vector<std::size_t> TextTable::fit() {
  std::vector<std::size_t> widths = needed_;
  std::vector<std::size_t> expendable;
  std::size_t total = 0;
  for (std::size_t column = 0; column < widths.size(); ++column) {
    if (columns_[column].expendable && widths[column] == 0) continue;
    if (columns_[column].expendable) expendable.push_back(column);
    widths[column] = std::max(widths[column], display_width(columns_[column].title));
    total += widths[column] + gap;
  }
  while (total > output_.columns() + gap && !expendable.empty()) {
    abridged_ = true;
    const std::size_t widest =
        std::ranges::max(expendable, {}, [&](std::size_t column) { return widths[column]; });
    if (widths[widest] > narrowest_cut) {
      --widths[widest];
      --total;
    } else {
      total -= std::exchange(widths[expendable.back()], 0) + gap;
      expendable.pop_back();
    }
  }
  return widths;
}

void TextTable::print(const std::vector<std::string>& cells, bool heading) {
  std::string line;
  std::size_t spaces = 0;
  for (std::size_t index = 0; index < cells.size(); ++index) {
    if (widths_[index] == 0) continue;
    const Column& column = columns_[index];
    const std::string text = program::clipped(cells[index], widths_[index]);
    const std::size_t padding = widths_[index] - display_width(text);
    if (column.right_aligned) spaces += padding;
    if (!text.empty()) {
      line.append(std::exchange(spaces, 0), ' ');
      line += output_.styled(heading ? program::Style::bold : column.style, text);
    }
    spaces += column.right_aligned ? gap : padding + gap;
  }
  if (!heading || !line.empty()) output_.line(line);
}

}  // namespace wakedb::cli
