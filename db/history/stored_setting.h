#pragma once

#include <functional>
#include <optional>
#include <string>

#include "txn/engine.h"

namespace wakedb::detail {

/// Logs one of the database's own settings, and returns once that is published. `value_in` runs
/// under the writer lock, and gives nothing to leave the setting as it is.
void store_setting(Engine& engine, const std::string& key, LogWriter::Space space,
                   const std::function<std::optional<std::string>(const State&)>& value_in);

}  // namespace wakedb::detail
