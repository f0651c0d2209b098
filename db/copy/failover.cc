#include <wakedb/failover.h>

#include "handle.h"
#include "os/directory.h"

namespace wakedb {
namespace detail {
namespace {

/// Whoever opens a database copies its mark to the control file, so both change under the gate.
Directory hold_gate_of(const Database& database) {
  Engine& engine = Handle::engine_of(database);
  engine.check_may_write();
  return {engine.location().path, {.read_only = true, .clock = engine.options().clock}};
}

}  // namespace
}  // namespace detail

void promote(const Database& database) {
  database.sync();
  const detail::Directory directory = detail::hold_gate_of(database);
  if (!directory.replica()) return;
  const detail::Location& location = directory.location();
  location.files.replace(location / detail::names::replica, location / detail::names::promoted);
  location.files.sync_directory(location.path);
  directory.control().replica = 0;
}

void demote(const Database& database) {
  const detail::Directory directory = detail::hold_gate_of(database);
  directory.control().replica = 1;
  const detail::Location& location = directory.location();
  detail::mark_as_replica(location);
  location.files.remove(location / detail::names::promoted);
}

}  // namespace wakedb
