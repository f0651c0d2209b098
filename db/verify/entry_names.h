#pragma once

#include <string>
#include <string_view>

#include "verify/held_database.h"

namespace wakedb::detail {

/// Throws ErrorCode::damaged for an entry of the store, which `fault` goes on to describe. It is
/// named by table and key, with the help of `row`, which may be any bytes, and of the log, which
/// must have been checked. Indexed values are never shown, as they may be secret.
[[noreturn]] void report_entry(HeldDatabase& database, std::string_view key, std::string_view row,
                               std::string_view fault);

/// The same for the entry that fails its checksum, if there is one.
void report_any_damaged_entry(HeldDatabase& database);

}  // namespace wakedb::detail
