#include <fcntl.h>
#include <fmt/format.h>
#include <wakedb/admin.h>
#include <wakedb/failover.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "handle.h"
#include "os/directory.h"

namespace wakedb {
namespace detail {
namespace {

/// Whoever opens a database copies its mark to the control file, so both change under the gate.
Directory hold_gate_of(const Database& database) {
  Engine& engine = Handle::engine_of(database);
  engine.check_may_write();
  const Location& location = engine.location();
  Options options;
  options.read_only = true;
  options.file_system = &location.files;
  options.clock = &location.clock;
  return {location.path, options};
}

void check_may_rewind(const Directory& directory) {
  const std::string& path = directory.location().path;
  if (!directory.replica()) {
    throw Error(ErrorCode::conflict, fmt::format("{} is not a replica", path));
  }
  if (directory.alone()) return;
  throw Error(ErrorCode::busy, fmt::format("{} must go back to an earlier revision: close every "
                                           "program that has it open, and try again",
                                           path));
}

/// Leaves the replay at `copy` a replica, and then gives each of the two the other's name.
void swap_with_replay(const std::string& path, const std::string& copy) {
  const Location replayed(copy, {});
  mark_as_replica(replayed);
  const Directory directory(path, {});
  check_may_rewind(directory);
  if (::renameat2(AT_FDCWD, path.c_str(), AT_FDCWD, copy.c_str(), RENAME_EXCHANGE) == 0) return;
  const std::string reason = std::generic_category().message(errno);
  throw Error(ErrorCode::io, fmt::format("cannot exchange {} and {}: {}", path, copy, reason));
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

void rewind_replica(const std::string& path, Revision to, const std::string& saved) {
  detail::check_may_rewind(detail::Directory(path, {}));
  const detail::Location aside(saved, {});
  if (aside.files.status(aside.path)) {
    throw Error(ErrorCode::already_exists, fmt::format("{} exists already", saved));
  }
  const std::filesystem::path place = std::filesystem::canonical(path);
  ReplayOptions options;
  options.to = to;
  const Revision reached = replay(path, saved, options);
  try {
    if (reached != to) {
      throw Error(ErrorCode::conflict,
                  fmt::format("{} cannot go back to revision {}, since history was erased or has "
                              "expired: make it anew from a backup of the primary",
                              path, to));
    }
    detail::swap_with_replay(place, aside.path);
  } catch (const Error&) {
    std::error_code ignored;
    std::filesystem::remove_all(aside.path, ignored);
    throw;
  }
  aside.files.sync_directory(place.parent_path());
  aside.files.sync_directory(std::filesystem::path(aside.path).parent_path());
}

}  // namespace wakedb
