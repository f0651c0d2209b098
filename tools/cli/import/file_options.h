#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "import/csv_reader.h"

namespace wakedb::cli {

/// What the user has said about a file. What is left unsaid is read from the file itself, and
/// refused if the file leaves it open.
struct FileOptions {
  struct Renaming {
    std::string name;  ///< Of a column or a member.
    std::string field;
  };

  std::vector<Renaming> renamed_columns = {};
  std::vector<std::string> skipped_columns = {};
  /// The texts that stand for an absent value.
  std::vector<std::string> nulls = {};
  /// '.' or ',', or else 0.
  char decimal_mark = 0;

  // The rest are for CSV only.
  char delimiter = 0;
  std::optional<Quoting> quoting = {};
  std::optional<std::uint64_t> header_line = {};
  /// Whether "" is an empty string, rather than absent.
  std::optional<bool> quoted_empty_is_text = {};
  /// Whether lines such as ---- and (2 rows) are passed over, rather than read as rows.
  std::optional<bool> skips_decoration = {};
  /// Whether rows that have one cell more than the header have it first, rather than last.
  std::optional<bool> extra_cell_is_first = {};
  /// Whether the apostrophe in '=1+1 was put there for a spreadsheet, rather than being text.
  std::optional<bool> removes_formula_guards = {};
};

}  // namespace wakedb::cli
