// A rewind builds a replay beside the replica, exchanges the two directories, and renames the one
// that it set aside. So the replica's path always names a whole database, and `saved` never names
// anything but the original.

#include <fmt/format.h>
#include <wakedb/admin.h>
#include <wakedb/failover.h>

#include <filesystem>
#include <optional>
#include <system_error>

#include "os/directory.h"

namespace wakedb {
namespace detail {
namespace {

namespace fs = std::filesystem;

/// An exchange must move the directory itself, and not a link to it.
fs::path resolved(const std::string& path, const Options& options) {
  std::error_code failure;
  fs::path found = fs::weakly_canonical(Location(path, options).path, failure);
  if (!failure) return found;
  throw Error(ErrorCode::io, fmt::format("cannot examine {}: {}", path, failure.message()));
}

Options with_read_only(Options options, bool read_only) {
  options.read_only = read_only;
  return options;
}

void check_is_free_replica(const Directory& directory) {
  const std::string& path = directory.location().path;
  if (!directory.replica()) {
    throw Error(ErrorCode::conflict, fmt::format("{} is not a replica", path));
  }
  if (directory.alone()) return;
  throw Error(ErrorCode::busy, fmt::format("{} must go back to an earlier revision: close every "
                                           "program that has it open, and try again",
                                           path));
}

class Rewind {
 public:
  Rewind(const std::string& path, const std::string& saved, const Options& options)
      : options_(with_read_only(options, false)),
        place_(resolved(path, options)),
        saved_(resolved(saved, options)),
        work_(place_.string() + ".rewinding", options),
        files_(work_.files) {}

  void run(Revision to) const {
    if (files_.status(work_ / names::identity)) settle_interrupted();
    if (read(place_).revision() == to) return sync_names();
    check_is_free_replica(Directory(place_, options_));
    check_may_save();
    ReplayOptions replaying;
    replaying.to = to;
    replaying.database = options_;
    if (replay(place_, work_.path, replaying) != to) {
      remove_replay();
      throw Error(ErrorCode::conflict,
                  fmt::format("{} cannot go back to revision {}, since history was erased or has "
                              "expired: make it anew from a backup of the primary",
                              place_.string(), to));
    }
    mark_as_replica(work_);
    exchange();
    save();
  }

 private:
  Database read(const std::string& path) const {
    return Database::open(path, with_read_only(options_, true));
  }

  /// A crash left a whole database in the working directory. Only its history tells which it is.
  void settle_interrupted() const {
    if (has_commits_of_its_own()) {
      if (!is_replica(work_)) {
        throw Error(ErrorCode::already_exists,
                    fmt::format("{} is in the way: move or delete it", work_.path));
      }
      check_may_save();
      save();
      return;
    }
    // The next replay clears away a database that is unfinished.
    const Directory directory(work_.path, options_);
    if (!directory.alone()) throw Error(ErrorCode::busy, fmt::format("{} is open", work_.path));
    files_.rename(work_ / names::identity, work_ / names::unfinished_identity);
    files_.sync_directory(work_.path);
  }

  bool has_commits_of_its_own() const {
    try {
      read(place_).read_log(read(work_.path).snapshot().position());
      return false;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::other_history && error.code() != ErrorCode::trimmed) throw;
      return true;
    }
  }

  void check_may_save() const {
    if (files_.status(saved_)) {
      throw Error(ErrorCode::already_exists, fmt::format("{} exists already", saved_.string()));
    }
    const auto parent = files_.status(saved_.parent_path());
    const auto lies_in = [&](const std::string& directory) {
      return (saved_.string() + "/").starts_with(directory + "/");
    };
    if (parent && parent->is_directory &&
        parent->device == files_.status(place_.parent_path()).value().device && !lies_in(place_) &&
        !lies_in(work_.path)) {
      return;
    }
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{} must be a new name in a directory that exists, outside {} and on "
                            "its file system",
                            saved_.string(), place_.string()));
  }

  /// With both gates held, nobody can write to either before the new names are durable.
  void exchange() const {
    std::optional<Directory> original;
    const Directory replayed(work_.path, options_);
    check_is_free_replica(replayed);
    try {
      check_is_free_replica(original.emplace(place_, options_));
      files_.exchange(place_, work_.path);
    } catch (const Error&) {
      remove_replay();
      throw;
    }
    files_.sync_directory(place_.parent_path());
  }

  void remove_replay() const {
    std::error_code ignored;
    fs::remove_all(work_.path, ignored);
  }

  void save() const {
    // A process that was killed may not have made the exchange durable.
    files_.sync_directory(place_.parent_path());
    files_.rename(work_.path, saved_);
    sync_names();
  }

  void sync_names() const {
    if (files_.status(saved_)) files_.sync_directory(saved_.parent_path());
    files_.sync_directory(place_.parent_path());
  }

  const Options options_;
  const fs::path place_;
  const fs::path saved_;
  const Location work_;
  FileSystem& files_;
};

}  // namespace
}  // namespace detail

void rewind_replica(const std::string& path, Revision to, const std::string& saved,
                    const Options& options) {
  detail::Rewind(path, saved, options).run(to);
}

}  // namespace wakedb
