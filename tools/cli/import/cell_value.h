#pragma once

#include <wakedb/schema.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "import/number_reader.h"

namespace wakedb::cli {

/// Whether a cell of this field is the value itself, so that its spaces count.
bool is_plain_text(const FieldDef& field);

/// The text of a CSV cell, or of a JSON string that stands for something other than text.
struct CellText {
  std::string_view text;  ///< UTF-8.
  std::uint64_t line = 0;
  /// It must be kept out of messages.
  bool secret = false;
};

/// Appends the cell as one JSON value of `field`, or of an element if that is a vector. Throws
/// ErrorCode::invalid_argument if it does not fit or could mean two things.
void append_scalar_json(std::string& out, const FieldDef& field, const CellText& cell,
                        NumberReader& numbers);

/// The same for the whole of any field. Throws ErrorCode::limit_exceeded too.
void append_cell_json(std::string& out, const FieldDef& field, const CellText& cell,
                      NumberReader& numbers);

}  // namespace wakedb::cli
