#pragma once

#include <wakedb/row.h>
#include <wakedb/schema.h>

#include <cstdint>
#include <vector>

#include "program/text_input.h"

namespace wakedb::cli {

/// Primary keys, in the order in which a file gives them. They own their values.
struct KeyList {
  std::vector<std::vector<Value>> keys;
  /// The line of each.
  std::vector<std::uint64_t> lines;
  /// The first is the name of the key's field, so it is a column's heading unless a row has it.
  bool first_may_be_heading = false;
};

/// Reads keys of `table`, one a line: a JSON array of its parts, a JSON object that has them among
/// its members, or for a key of one part a JSON string or plain text. Blank lines are passed over.
/// A file of objects may also be pretty-printed, or be one array. Throws Error, naming the line,
/// and if there is no key at all.
KeyList read_key_list(program::TextInput& input, const TableDef& table);

}  // namespace wakedb::cli
