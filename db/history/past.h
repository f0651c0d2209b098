#pragma once

#include <wakedb/history.h>

#include <functional>
#include <memory>
#include <vector>

#include "txn/source.h"

// The past is read from the present, by following each row's chain of previous changes.
namespace wakedb::detail {

/// See the calls of Database with these names.
std::shared_ptr<Source> snapshot_at(std::shared_ptr<Engine> engine, Revision revision);
std::vector<RowVersion> history(Engine& engine, TableRef table, const KeyRef& key);
void walk_history(Engine& engine, TableRef table, const KeyRef& key,
                  const std::function<bool(RowVersion)>& visit);

/// Visits the row or the tombstone that each key of a table had at `revision`, under the key of its
/// row. An entry lives only until `visit` returns.
void for_each_past_entry(const std::shared_ptr<Engine>& engine, const State& now, Revision revision,
                         const StoredTable& table,
                         const std::function<void(std::string_view, const Entry&)>& visit);

}  // namespace wakedb::detail
