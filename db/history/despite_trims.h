#pragma once

#include "txn/engine.h"

namespace wakedb::detail {

/// Runs `work`, which takes the present state, and again for as long as trims take the log from
/// under it.
template <typename Work>
auto despite_trims(Engine& engine, const Work& work) {
  while (true) {
    const Revision floor = engine.published_state().head.floor;
    try {
      return work();
    } catch (const Error& error) {
      const bool is_gone = error.code() == ErrorCode::damaged || error.code() == ErrorCode::trimmed;
      if (!is_gone || engine.published_state().head.floor == floor) throw;
    }
  }
}

}  // namespace wakedb::detail
