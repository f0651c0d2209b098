#pragma once

#include <wakedb/admin.h>

#include <map>

#include "txn/commit.h"

namespace wakedb::detail {

/// Logs the record that erases these rows, as erased_rows() gives them, and returns its end.
Place log_erasure(Engine& engine, Engine::Writer& writer, const std::map<Link, bool>& rows,
                  const TxnDescription& info);

}  // namespace wakedb::detail
