#include "table_view.h"

#include "log_range.h"
#include "parameters.h"

namespace wakedb::cli {

TableView::TableView(const Database& database, const Arguments& arguments)
    : TableView(database, arguments.text(table_operand.name),
                optional_revision(database, arguments, at_option.name)) {}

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

}  // namespace wakedb::cli
