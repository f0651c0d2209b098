#pragma once

#include <wakedb/error.h>

namespace wakedb::detail {

/// The revisions after one, and up to another.
struct RevisionRange {
  bool empty() const { return to <= after; }

  Revision after = 0;
  Revision to = 0;
};

}  // namespace wakedb::detail
