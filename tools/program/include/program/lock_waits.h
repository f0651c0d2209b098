#pragma once

#include <wakedb/options.h>

#include <chrono>
#include <optional>

namespace wakedb::program {

/// `options`, with waits for other processes made fit for a command. After two seconds, a wait says
/// on standard error what it is for. It ends at `timeout`, or soon after a StopSignal has heard a
/// signal.
Options with_lock_waits(Options options, std::optional<std::chrono::milliseconds> timeout = {});

}  // namespace wakedb::program
