#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "program/output.h"

namespace wakedb::cli {

/// Aligned columns for a terminal. Cells may hold any text.
class TextTable {
 public:
  struct Column {
    std::string title = {};  ///< If no column has one, there is no heading.
    program::Style style = program::Style::plain;
    bool right_aligned = false;
    /// It is left out when empty, and cut short or left out when the terminal is too narrow.
    bool expendable = false;
  };

  /// `output` must outlive it.
  TextTable(program::Output& output, std::vector<Column> columns);

  /// Takes a cell for each column. Rows are held back to be measured, a few hundred at a time.
  void add(std::vector<std::string> cells);
  /// Prints the rows that are held back. The heading comes again only if the columns have moved.
  void flush();

  /// Whether anything was cut short or left out for lack of room.
  bool abridged() const { return abridged_; }

 private:
  std::vector<std::size_t> fit();
  void print(const std::vector<std::string>& cells, bool heading);

  program::Output& output_;
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
  std::vector<std::size_t> needed_;  // The widest cell so far in each column.
  std::vector<std::size_t> widths_;  // As last printed, with 0 for a column that is left out.
  bool abridged_ = false;
};

}  // namespace wakedb::cli
