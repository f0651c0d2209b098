#pragma once

#include <wakedb/archive.h>

#include <memory>
#include <string>

#include "commands.h"

namespace wakedb::cli {

inline constexpr Parameter scratch_option{
    .name = "--scratch", .value = "DIR", .help = "Where to make the temporary copy"};

/// The store that a TARGET names: a directory, or rclone:REMOTE:PATH.
std::unique_ptr<ArchiveStore> open_target(const std::string& target);

}  // namespace wakedb::cli
