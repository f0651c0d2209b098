#pragma once

#include <string>

#include "os/descriptor.h"

namespace wakedb::detail::archiving {

/// A private directory for a temporary copy of a database. It is removed with this object, or
/// after a kill by whoever next makes one in the same place.
class Scratch {
 public:
  /// It lies in `parent`, or if that is empty, in the directory that holds `database`.
  Scratch(const std::string& parent, const std::string& database);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  /// Where the copy goes. Nothing is there at first.
  std::string copy() const { return path_ + "/copy"; }

 private:
  std::string path_;
  Descriptor lock_;
};

}  // namespace wakedb::detail::archiving
