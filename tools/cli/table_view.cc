#include "table_view.h"

#include "log_range.h"
#include "parameters.h"

namespace wakedb::cli {

TableView::TableView(const Database& database, const Arguments& arguments)
    : present_schema_(database.schema()),
      present_(&present_schema_.table(arguments.text(table_operand.name))),
      snapshot_(arguments.has(at_option.name)
                    ? database.snapshot_at(revision_argument(database, arguments, at_option.name))
                    : database.snapshot()),
      past_(snapshot_.schema().find_table(present_->name)) {}

const IndexDef& TableView::index(std::string_view name) const {
  for (const IndexDef& index : definition().indexes) {
    if (index.name == name) return index;
  }
  return present_->index(name);
}

}  // namespace wakedb::cli
