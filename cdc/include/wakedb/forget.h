#pragma once

#include <wakedb/admin.h>

#include <vector>

namespace wakedb {

/// Erases every earlier image of the rows with these keys. A row that is deleted loses its key too,
/// and one that is live keeps its present image. When this returns, no file of the database holds
/// those values, and past reads find no such row before the change that made its present image.
///
///     wakedb::forget(db, "customers", {{"ana"}, {"bo"}}, {.actor = "dpo", .reason = "ticket 81"});
///
/// It logs one transaction, which names no row, and which replicas repeat. It works beside other
/// programs, and rewrites the tables' file, so give it many keys at once rather than call it often.
/// If it is interrupted, calling it again or pack() completes it.
///
/// Throws ErrorCode::conflict, naming the consumer, if one has yet to read one of those changes, or
/// a reconciler has stored a failure of such a row, or a requeue under a key that is to go. With
/// ForgetOptions::force, the consumer sees the changes as erased, and those records are erased too.
Forgotten forget(const Database& database, TableRef table,
                 const std::vector<std::vector<Value>>& keys, const ForgetOptions& options);

}  // namespace wakedb
