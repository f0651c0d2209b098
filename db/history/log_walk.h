#pragma once

#include <functional>
#include <memory>

#include "log/frame.h"
#include "txn/engine.h"

namespace wakedb::detail {

/// Shows `visit` the frame of each record after `earlier` and up to `later`, until that returns
/// false. Throws as find_record() does.
void walk_log(
    Engine& engine, const State& now, Revision earlier, Revision later,
    const std::function<bool(const Frame&, const std::shared_ptr<const Segment>&)>& visit);

}  // namespace wakedb::detail
