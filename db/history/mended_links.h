#pragma once

#include "log/record.h"
#include "store/store_view.h"
#include "txn/catalog.h"

// A trim purges tombstones, so a later insert of such a key has no link to its earlier life. A copy
// that takes that record and keeps more history stores the link itself, as bookkeeping.
namespace wakedb::detail {

/// Finishes `bookkeeping` with the links that `record` lacks and `view`, the store just before it,
/// still has. Returns false, and leaves it empty, if there are none.
bool mend_links(const StoreView& view, const format::Record& record, const Catalog& catalog,
                flatbuffers::FlatBufferBuilder& bookkeeping);

/// The row as it was before `change`, which is the one that `after` points to.
Entry entry_before(const StoreView& view, const Entry& after, const format::Change& change);

}  // namespace wakedb::detail
