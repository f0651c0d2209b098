#pragma once

#include <string>
#include <utility>
#include <vector>

#include "log/record.h"
#include "store/store_view.h"
#include "txn/catalog.h"

// A trim purges tombstones, so a later insert of such a key has no link to its earlier life. A copy
// that takes that record and keeps more history stores the link itself, as bookkeeping.
namespace wakedb::detail {

/// The links that `record` lacks and `view`, the store just before it, still has: each as the key
/// and value of a setting.
std::vector<std::pair<std::string, std::string>> missing_links(const StoreView& view,
                                                               const format::Record& record,
                                                               const Catalog& catalog);

/// The link that this copy has stored for an insert, or else one to revision 0.
Link mended_link(const StoreView& view, Link insert);
/// The row's change before `change`, which is at `link`.
Link change_before(const StoreView& view, const format::Change& change, Link link);

/// The row as it was before `change`, which is the one that `after` points to.
Entry entry_before(const StoreView& view, const Entry& after, const format::Change& change);

}  // namespace wakedb::detail
