#include "inspect/table_view.h"

namespace wakedb::inspect {

TableView::TableView(const Database& database, std::string_view table, std::optional<Revision> at)
    : present_schema_(database.schema()),
      present_(&present_schema_.table(table)),
      snapshot_(at ? database.snapshot_at(*at) : database.snapshot()),
      past_(snapshot_.schema().find_table(present_->name)) {}

const IndexDef& TableView::index(std::string_view name) const {
  for (const IndexDef& index : definition().indexes) {
    if (index.name == name) return index;
  }
  return present_->index(name);
}

}  // namespace wakedb::inspect
