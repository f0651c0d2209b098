#pragma once

#include <memory>

#include "log/segment.h"
#include "txn/catalog.h"

namespace wakedb::detail {

/// What a Transaction needs in order to stay readable. Many share one.
struct RecordOwner {
  std::shared_ptr<const Segment> segment;
  std::shared_ptr<const Catalog> catalog;
};

}  // namespace wakedb::detail
