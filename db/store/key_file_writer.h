#pragma once

#include <functional>

#include "store/overlay.h"

namespace wakedb::detail {

/// Writes the key file for what `overlay` has between two places, and returns once it is durable.
/// The log must be durable that far, and `begin` may not lie inside one of the overlay's key files.
/// The caller holds the folder's lock.
void write_key_file(Segments& log, const Overlay& overlay, Place begin, Place end);

/// Removes each key file for whose end `is_needless` holds, and any that was never finished.
void remove_key_files(const Segments& log, const std::function<bool(Place)>& is_needless);

}  // namespace wakedb::detail
