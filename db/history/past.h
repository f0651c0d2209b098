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

}  // namespace wakedb::detail
