#pragma once

#include <memory>

#include "sql/session.h"
#include "sql/virtual_table.h"

namespace wakedb::sql {

/// The rows of a table of the session's schema, now or as of the argument that it is given.
std::unique_ptr<VirtualTable> row_table(std::shared_ptr<Session> session, const TableDef& table);

}  // namespace wakedb::sql
