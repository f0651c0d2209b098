#pragma once

#include <sys/types.h>

#include <string>

#include "program/descriptor.h"

namespace wakedb::serve {

/// The files of the database that is being served. Any thread may use it.
class DatabaseFiles {
 public:
  /// Throws std::system_error if the directory cannot be opened.
  explicit DatabaseFiles(const std::string& directory);

  /// Whether the user could read all of them now, through the directories above them. False if that
  /// cannot be told. Root can, and so can the user of this process, which has them open.
  bool are_readable_by(uid_t user) const;

 private:
  /// It is held open rather than named. Whoever may rename it could put a directory of their own in
  /// its place, while this process goes on serving the files that it has open.
  program::Descriptor directory_;
};

}  // namespace wakedb::serve
