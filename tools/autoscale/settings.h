#pragma once

#include <autoscale/autoscaler.h>

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "program/call_lock.h"
#include "program/settings_file.h"

namespace wakedb::autoscale {

/// Where servers come from. It is no setting: another place would not know the servers that exist.
struct ProviderChoice {
  enum class Kind { local, exec };

  /// From `local:DIRECTORY` or `exec:PROGRAM`, with the first word in any case. Throws UsageError
  /// for anything else.
  static ProviderChoice parse(const std::string& text);

  Kind kind;
  std::string path;
};

std::vector<std::string_view> setting_names();

/// Throws std::runtime_error, naming the setting, if one is invalid. `lock` and `stop` are for
/// ExecServers.
Configuration make_configuration(const ProviderChoice& provider, const program::Settings& settings,
                                 program::CallLock* lock = nullptr,
                                 const std::stop_token& stop = {});

}  // namespace wakedb::autoscale
