#pragma once

#include <wakedb/archive.h>

#include <memory>
#include <string>
#include <string_view>

#include "commands.h"

namespace wakedb::cli {

inline constexpr Parameter scratch_option{
    .name = "--scratch", .value = "DIR", .help = "Where to make the temporary copy"};

/// The store that a TARGET names: a directory, or rclone:REMOTE:PATH. Its notices are `command`'s.
std::unique_ptr<ArchiveStore> open_target(std::string_view command, const std::string& target);

}  // namespace wakedb::cli
