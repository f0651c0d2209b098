#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "firewall/firewaller.h"
#include "program/call_lock.h"
#include "program/settings_file.h"

namespace wakedb::firewall {

/// Each is both a name in the settings file and, after "--", an option.
inline const std::vector<std::string_view> provider_setting_names{"provider", "port-range",
                                                                  "instance", "timeout"};

/// Throws UsageError if no other setting could make this one right.
void check_provider_setting(std::string_view name, const std::string& value);

/// Throws UsageError for a bad or missing setting, and Error for a program that cannot be run.
/// `lock` is as for make_exec_provider().
std::shared_ptr<Provider> make_provider(const program::Settings& settings, Mode mode,
                                        program::CallLock* lock);

}  // namespace wakedb::firewall
