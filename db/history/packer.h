#pragma once

#include <functional>
#include <mutex>

#include "txn/engine.h"

// Deciding which files of the log to write as a pack, and putting that pack in their place.
//
// Only folded log is packed, oldest first, so the packs are always the start of the log. A pack
// takes the name of the first file that it replaces in one rename, and only then are the others
// removed.
namespace wakedb::detail {

/// One step of the background's work, unless another handle is at it. False if there was none.
bool pack_what_is_due(Engine& engine);

/// Packs every segment that ends by `end`, which is folded, and leaves no file with anything in it
/// that had left the history when the call began. `progress` hears of the places that are read.
void pack_everything(Engine& engine, Place end, const std::function<void(Place)>& progress);

/// The right to replace files of the log, unless someone has it.
std::unique_lock<ExclusiveLock> try_to_be_packer(Engine& engine);

/// Removes what a replacement that was cut short has left, and each file that ends by `place`.
void remove_files_before(Engine& engine, Place place);

}  // namespace wakedb::detail
