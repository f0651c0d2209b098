#pragma once

#include <memory>

#include "sql/session.h"
#include "sql/virtual_table.h"

namespace wakedb::sql {

/// The log that is kept, with a row for each transaction.
std::unique_ptr<VirtualTable> transactions_table(std::shared_ptr<Session> session);
/// The same with a row for each change.
std::unique_ptr<VirtualTable> changes_table(std::shared_ptr<Session> session);

}  // namespace wakedb::sql
