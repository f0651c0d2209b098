#include "serve/stream_slot.h"

#include <fmt/format.h>

namespace wakedb::serve {

StreamSlot::StreamSlot(Site& site) : open_(site.traffic.open_streams) {
  for (std::size_t open = open_; open < site.max_streams;) {
    if (open_.compare_exchange_weak(open, open + 1)) return;
  }
  ++site.traffic.refused_streams;
  throw Error(ErrorCode::busy, fmt::format("all {} streams are in use; --max-streams allows more",
                                           site.max_streams));
}

}  // namespace wakedb::serve
