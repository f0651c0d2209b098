#include "inspect/table_view.h"

#include <wakedb/detail/evolution.h>

namespace wakedb::inspect {

TableView::TableView(const Database& database, std::string_view table, std::optional<Revision> at)
    : present_schema_(database.schema()),
      present_(&present_schema_.table_in_history(table)),
      snapshot_(at ? database.snapshot_at(*at) : database.snapshot()),
      past_(detail::version_in(snapshot_.schema(), *present_)) {
  // The schema has the words for a table that was dropped by then.
  if (past_ != nullptr && past_->dropped) snapshot_.schema().table(table);
}

const IndexDef& TableView::index(std::string_view name) const {
  for (const IndexDef& index : definition().indexes) {
    if (index.name == name) return index;
  }
  return present_->index(name);
}

}  // namespace wakedb::inspect
