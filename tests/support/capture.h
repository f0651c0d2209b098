#pragma once

#include <cstdio>
#include <functional>
#include <string>

namespace wakedb::testing {

/// What this process writes to stdout or stderr while `action` runs.
std::string captured(std::FILE* stream, const std::function<void()>& action);

}  // namespace wakedb::testing
