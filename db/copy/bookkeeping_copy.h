#pragma once

#include <string_view>

#include "verify/held_database.h"

// Giving a replayed database the consumers, retention policy and caller's index of its source. Its
// trims and mended links are its own.
namespace wakedb::detail {

/// Makes the changes of one frame's bookkeeping, which was checked.
void copy_bookkeeping(std::string_view bookkeeping, Engine& target);

/// Sets everything as it was at `place` in a trimmed source, by undoing all that came later.
void copy_bookkeeping_as_of(HeldDatabase& source, Place place, Engine& target);

}  // namespace wakedb::detail
