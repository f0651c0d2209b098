#pragma once

#include <wakedb/schema.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "import/field_names.h"
#include "import/file_options.h"
#include "import/number_reader.h"
#include "program/json_input.h"

namespace wakedb::cli {

/// Reads a JSON file as rows of a table, each as an object for RowEdit. Members are matched to
/// fields as CSV columns are, and a string where no text is expected is read as a cell is. Failures
/// throw Error, with a message that begins with the line.
class JsonRows {
 public:
  /// `input` and `table` must outlive it.
  JsonRows(program::TextInput& input, const TableDef& table, FileOptions options);

  /// The next row, valid until the next call. Empty at the end.
  std::optional<std::string_view> next();
  /// Where that row begins.
  std::uint64_t line() const { return objects_.line(); }

  /// After the last row, refuses options that name a member which none of the rows had.
  void check_named_members() const;

 private:
  // What a name was found to mean, since the same ones come in every row.
  struct Meaning {
    std::optional<FieldPath> field;  ///< Empty if the member is skipped.
    NameScope inside;
    std::map<std::string, std::unique_ptr<Meaning>> members = {};
  };

  Meaning& meaning_of(const std::string& name, Meaning& parent);
  bool stands_for_null(const FieldDef& field, std::string_view value) const;
  void append_object(Meaning& meaning, std::string_view object);
  void append_member(Meaning& meaning, std::string_view value);
  void append_value(Meaning& meaning, std::string_view value);

  program::JsonInput objects_;
  FileOptions options_;
  NumberReader numbers_;
  UnmetNames unmet_;
  bool has_rows_ = false;
  Meaning row_;
  std::size_t meaning_count_ = 0;
  std::string json_;
};

}  // namespace wakedb::cli
