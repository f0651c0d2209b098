#pragma once

#include "settings.h"

namespace wakedb::bench {

/// Registers what wakedb alone does with its history, on a short log and on one ten times as long.
/// A run that fails sets `failed`.
void register_history_benchmarks(const Settings& settings, bool& failed);

}  // namespace wakedb::bench
