#pragma once

#include <atomic>
#include <cstddef>

#include "serve/routes.h"

namespace wakedb::serve {

/// One of the places under --max-streams, which event streams and downloads share.
class StreamSlot {
 public:
  /// Throws ErrorCode::busy if none is free.
  explicit StreamSlot(Site& site);
  ~StreamSlot() { --open_; }
  StreamSlot(const StreamSlot&) = delete;
  StreamSlot& operator=(const StreamSlot&) = delete;

 private:
  std::atomic<std::size_t>& open_;
};

}  // namespace wakedb::serve
