#pragma once

#include <wakedb/clock.h>

#include "os/file_system.h"

namespace wakedb::detail {

/// The file system and the clock that a database runs on.
struct Platform {
  /// What a value of Options::clock stands for.
  static Platform of(const Clock* option);

  FileSystem& files;
  const Clock& clock;
};

/// A value for Options::clock that brings `files` along with `clock`, so that a test can cut the
/// power or fill the disk. It goes wherever the options do, and is never freed.
const Clock* platform_with(FileSystem& files, const Clock* clock = nullptr);

}  // namespace wakedb::detail
