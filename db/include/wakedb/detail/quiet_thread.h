#pragma once

#include <functional>
#include <stop_token>
#include <thread>

namespace wakedb::detail {

/// Starts a thread on which no signal is delivered, so that the program's own handling is
/// undisturbed. It is not for the program's functions: a process that one starts would inherit the
/// blocked signals.
std::jthread start_quiet_thread(std::function<void(std::stop_token)> body);

}  // namespace wakedb::detail
