#pragma once

#include <functional>
#include <memory>

#include "txn/source.h"

// The past is read from the present, by following each row's chain of previous changes.
namespace wakedb::detail {

/// See Database::snapshot_at().
std::shared_ptr<Source> snapshot_at(std::shared_ptr<Engine> engine, Revision revision);

/// The last change that a row had by `revision`, given its present entry or tombstone. Its revision
/// is 0 if there is none, or if it was erased.
Link last_change_by(const std::shared_ptr<Engine>& engine, const State& now, const Entry& present,
                    Revision revision);

/// Visits the row or the tombstone that each key of a table had at `revision`, under the key of its
/// row. An entry lives only until `visit` returns.
void for_each_past_entry(const std::shared_ptr<Engine>& engine, const State& now, Revision revision,
                         const StoredTable& table,
                         const std::function<void(std::string_view, const Entry&)>& visit);

}  // namespace wakedb::detail
