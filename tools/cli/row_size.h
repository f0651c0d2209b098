#pragma once

#include <wakedb/schema.h>

#include <string_view>

namespace wakedb::cli {

/// Throws ErrorCode::limit_exceeded if a JSON object plainly holds more than a row can. It takes no
/// memory, whereas parsing the object would take many times its size before the row proved too
/// large. A row that is within the limit always passes, however long its text is.
void check_row_size(const TableDef& table, std::string_view object);

}  // namespace wakedb::cli
