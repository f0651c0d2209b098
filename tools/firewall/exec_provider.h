#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "firewall/provider.h"
#include "program/call_lock.h"

namespace wakedb::firewall {

/// Runs `program list TARGET`, `program open TARGET PORT...` and `program close TARGET PORT...`,
/// each for at most `timeout`. Throws ErrorCode::not_found if there is no such program.
/// `lock` may be null, and must outlive the provider.
std::shared_ptr<Provider> make_exec_provider(std::string program, std::chrono::milliseconds timeout,
                                             program::CallLock* lock);

}  // namespace wakedb::firewall
