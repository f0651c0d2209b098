#pragma once

#include <wakedb/admin.h>

#include <map>

#include "txn/commit.h"

namespace wakedb::detail {

struct ErasureList {
  /// As erased_rows() gives them.
  std::map<Link, bool> rows;
  /// How many of them are a further stretch of a row that another names.
  std::uint32_t repeats = 0;
};

/// Logs the record that erases these rows, and returns its end.
Place log_erasure(Engine& engine, Engine::Writer& writer, const ErasureList& list,
                  const TxnDescription& info);

}  // namespace wakedb::detail
