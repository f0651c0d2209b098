#pragma once

#include <wakedb/archive.h>

#include "os/file_system.h"

namespace wakedb::detail::archiving {

/// As directory_store(), on these files.
std::unique_ptr<ArchiveStore> directory_store_on(FileSystem& files, const std::string& path);

}  // namespace wakedb::detail::archiving
