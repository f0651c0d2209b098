#pragma once

#include <wakedb/retention.h>

#include "txn/engine.h"

namespace wakedb::detail {

RetentionPolicy stored_policy(const StoreView& view);
/// See Database::set_retention.
void store_policy(Engine& engine, const RetentionPolicy& policy);

/// Trims as far as the stored policy asks, if that frees a segment. Otherwise it writes nothing.
void apply_policy(Engine& engine);

}  // namespace wakedb::detail
