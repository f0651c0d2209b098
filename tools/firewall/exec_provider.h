#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "firewall/provider.h"

namespace wakedb::firewall {

/// Runs `program list TARGET`, `program open TARGET PORT...` and `program close TARGET PORT...`,
/// each for at most `timeout`. Throws ErrorCode::not_found if there is no such program.
std::shared_ptr<Provider> make_exec_provider(std::string program, std::chrono::seconds timeout);

}  // namespace wakedb::firewall
