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

/// What an erasure names if its rows have no change left.
inline constexpr Link no_erased_change{};

// A reconciler's record of a key can outlast all the history of its row, and only an erasure takes
// such records out of the log. So one is logged even for rows that have no change left, if these
// two hold.

/// Whether anything was trimmed or has expired.
bool has_lost_history(const State& state);
/// Whether any such record follows the last erasure. It reads all of that log.
bool has_logged_key_records(Engine& engine, const State& state);

/// Logs the record that erases these rows, and returns its end.
Place log_erasure(Engine& engine, Engine::Writer& writer, const ErasureList& list,
                  const TxnDescription& info);

}  // namespace wakedb::detail
