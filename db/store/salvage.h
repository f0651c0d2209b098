#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "os/control.h"
#include "os/directory.h"
#include "store/keys.h"

namespace wakedb::detail {

/// Reads what is left of the newest version of the tables' file at `path`, however it is damaged.
/// The caller holds the folder lock, so that the file does not change.
///
/// `visit` gets each entry that is certainly sound and current, in every space, with its full key
/// and aligned data. The views last for that call. `lost` gets each range of keys that may have
/// held others: KeyRange::everything() if the file is missing or hopeless. Together the calls come
/// in key order, and no range holds a key that was visited. Whatever they throw is passed on.
///
/// If the meta page of the newest version is gone, the version before it is still whole. A caller
/// that will replay the log from the visited Head can give `log_start`, the place from which the
/// log is whole. That older version is then read if its Head is not before this place. It may lack
/// an index that was built last.
void salvage_tables(const Location& location, const std::string& path,
                    const std::function<void(std::string_view key, const Entry&)>& visit,
                    const std::function<void(KeyRange)>& lost,
                    std::optional<Place> log_start = std::nullopt);

}  // namespace wakedb::detail
