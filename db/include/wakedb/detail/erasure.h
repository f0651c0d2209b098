#pragma once

#include <wakedb/admin.h>

#include <vector>

namespace wakedb::detail {

/// All of forget() but what only reconcilers know: whether one is still at work on such a row.
Forgotten erase_past(const Database& database, TableRef table,
                     const std::vector<std::vector<Value>>& keys, const ForgetOptions& options);

}  // namespace wakedb::detail
