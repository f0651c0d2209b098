#pragma once

#include <optional>
#include <string>

#include "archive/contents.h"
#include "txn/engine.h"

namespace wakedb::detail::archiving {

/// The next stretch of a database's log, as an archive stores it.
struct LogCut {
  /// That of a run. It is empty if there is no new record.
  std::string content = {};
  Position tip = {};
  /// As Line::tail.
  std::string tail = {};
};

/// Reads some megabytes of what follows `after` in `state`. The state of `consumer` is left out
/// of the tail, or storing it would be news without end. Empty if records cannot carry the history
/// on, because some of it was trimmed, has expired or was erased. Throws ErrorCode::other_history.
std::optional<LogCut> cut_log(Engine& engine, const State& state, Position after,
                              std::string_view consumer);

}  // namespace wakedb::detail::archiving
