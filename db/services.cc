#include <wakedb/detail/services.h>

#include <utility>

#include "handle.h"

namespace wakedb::detail {

void report_error(const Database& database, BackgroundTask task, std::string_view name,
                  const std::exception& error) noexcept {
  Handle::any_engine_of(database).errors().report(task, name, error);
}

bool is_in_own_write(const Database& database) noexcept {
  return Handle::any_engine_of(database).is_in_own_write();
}

std::shared_ptr<OwnWrites> track_own_writes(const Database& database, std::string actor) {
  return std::make_shared<OwnWrites>(Handle::any_engine_of(database).directory().device_and_inode(),
                                     std::move(actor));
}

}  // namespace wakedb::detail
