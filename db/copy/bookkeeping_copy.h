#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "verify/held_database.h"

// Giving a replayed database the consumers, retention policy and caller's index of its source. Its
// trims and mended links are its own.
namespace wakedb::detail {

/// Makes the changes of one frame's bookkeeping, which was checked. If an erasure follows the
/// frame, what reconcilers noted of keys is left out, as it is from the source once that is packed.
void copy_bookkeeping(std::string_view bookkeeping, bool erasure_follows, Engine& target);

/// A value is empty where there is no such key.
using OwnedSettings = std::map<std::string, std::optional<std::string>>;

/// All of that as it was at `place` in the source, found by undoing what came later.
OwnedSettings bookkeeping_as_of(HeldDatabase& source, Place place);

}  // namespace wakedb::detail
