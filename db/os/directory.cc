#include "os/directory.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "os/attempt.h"
#include "os/bytes.h"
#include "os/disk_space.h"
#include "os/mapping_watch.h"
#include "os/platform.h"

namespace wakedb::detail {
namespace {

constexpr std::size_t control_file_bytes = 512;
static_assert(sizeof(Control) <= control_file_bytes);

FileStatus find_identity(const Location& location, const std::string& given_path,
                         std::string_view identity) {
  const std::string path = location / identity;
  const auto status = location.files.status(path);
  if (!status || status->is_directory) {
    const char* reason = !location.files.status(location.path) ? "it does not exist"
                         : location.files.status(location / names::unfinished_identity)
                             ? "its creation was never finished"
                             : "it has no identity file";
    throw Error(ErrorCode::not_a_database,
                fmt::format("{} is not a wakedb database: {}", given_path, reason));
  }
  return *status;
}

bool is_write_protected(const Location& location, bool read_only) {
  for (const std::string& path :
       {location.path, location / names::identity, location / names::control,
        location / names::tables, location / names::tables_lock}) {
    if (location.files.may_write(path)) continue;
    if (read_only) return true;
    throw Error(ErrorCode::read_only, fmt::format("cannot write {}: it is write-protected", path));
  }
  return false;
}

/// Real blocks, not a hole: a store into a hole on a full disk would be a crash.
void fill_control_file(File& file, std::string_view content) {
  file.write_zeros(0, in_place_file_bytes);
  if (!content.empty()) file.write_bytes(0, content);
}

/// Replaces a control file that was copied here, or made by release 1.0, and so needs free space
/// for every store. The caller is alone.
void renew_control_file(const Location& location, const std::string& path) {
  const std::string content =
      location.files.open(path, FileSystem::Access::read)->read_start(control_file_bytes);
  const std::string unfinished = path + ".unfinished";
  location.files.remove(unfinished);
  const bool renewed = attempt([&] {
    const auto file = location.files.create(unfinished, location.permissions);
    fill_control_file(*file, content);
    file->sync();
    location.files.replace(unfinished, path);
  });
  if (!renewed) location.files.remove(unfinished);
}

}  // namespace

Location::Location(const std::string& directory, const Options& options)
    : files(Platform::of(options.clock).files),
      clock(Platform::of(options.clock).clock),
      permissions{.mode = (options.permissions & 0666U) | 0600U} {
  if (directory.empty() || directory.find('\0') != std::string::npos) {
    throw Error(ErrorCode::invalid_argument, "the database's path is empty or holds a NUL byte");
  }
  path = absolute_path(directory);
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
}

bool is_replica(const Location& location) {
  return location.files.status(location / names::replica).has_value();
}

void mark_as_replica(const Location& location) {
  location.files.create(location / names::replica, location.permissions)->sync();
  location.files.sync_directory(location.path);
}

Directory::Directory(const std::string& path, const Options& options, std::string_view identity)
    : location_(path, options),
      identity_(find_identity(location_, path, identity)),
      lock_timeout_(options.lock_timeout),
      on_wait_(options.on_wait),
      frozen_(is_write_protected(location_, options.read_only)),
      locks_(location_ / identity, !frozen_) {
  // rewind_replica() puts another directory at this path, while it holds the locks that are taken
  // here. Locks that were taken on the directory which has left would guard nothing.
  if (frozen_) {
    do {
      freeze();
    } while (locks_.reopen_if_replaced());
  } else {
    const std::string opener = "another process that is opening " + location_.path;
    do {
      if (!locks_.exclusive(Lock::gate, lock_wait(), opener)) give_up_waiting(opener);
    } while (locks_.reopen_if_replaced());
    if (!options.read_only) claim_durability(options.durability);
    alone_ = locks_.try_exclusive(Lock::liveness);
    // Only the holder of the gate has it exclusively, so this succeeds.
    if (!alone_) locks_.try_shared(Lock::liveness);
    if (alone_)
      attempt([&] { location_.files.open(location_ / names::tables, FileSystem::Access::write); });
  }
  // Handles know each other by the inode numbers of the identity and the tables. overlayfs copies a
  // file up when it is first opened for writing, which may change that number.
  identity_ = find_identity(location_, path, identity);
  // Only now is it certain that nobody is upgrading it.
  read_identity(location_ / identity);
  if (!options.read_only && format_ < format_version) upgrade_format(location_ / identity);
  map_control();
  control().replica = is_replica(location_) ? 1 : 0;
  finish_tables_switch();
}

void Directory::read_identity(const std::string& path) {
  const auto file = location_.files.open(path, FileSystem::Access::read);
  const Mapping content = file && identity_.size > 0 ? file->map(identity_.size) : nullptr;
  const FileHeader header =
      FileHeader::read({content.get(), content ? identity_.size : 0}, FileKind::identity, path);
  format_ = header.version;
  location_.database_id = header.database_id;
  location_.permissions = identity_.permissions;
}

// Whatever is valid in format 1 means the same in format 2, so only the version changes. It lies
// within one sector, so a power cut leaves the old header or the new.
void Directory::upgrade_format(const std::string& identity_path) {
  if (!alone_) {
    throw Error(ErrorCode::busy,
                fmt::format("{} is in format {}, and must be upgraded before this wakedb can write "
                            "to it: close every program that has it open, and try again",
                            location_.path, format_));
  }
  const auto file = location_.files.open(identity_path, FileSystem::Access::write);
  file->write_bytes(
      0, bytes_of(FileHeader::make(FileKind::identity, location_.database_id, sizeof(FileHeader))));
  file->sync();
  format_ = format_version;
}

void Directory::finish_tables_switch() const {
  if (control().incoming_tables == 0) return;
  const auto present = location_.files.status(location_ / names::tables);
  if (present && present->inode == control().incoming_tables) {
    // Readers of the old file keep the old lock file, which then has no name either.
    location_.files.remove(location_ / names::tables_lock);
    // A trim may soon remove log that only the new file has folded.
    location_.files.sync_directory(location_.path);
  }
  control().incoming_tables = 0;
}

void Directory::refuse_if_replica() const {
  if (!replica()) return;
  throw Error(ErrorCode::read_only,
              fmt::format("{} is a replica, which changes only as its primary does: write to the "
                          "current primary",
                          location_.path));
}

// Writers and frozen readers each take their own lock before they look for the other's, so at least
// one of two that race sees the other.

void Directory::claim_durability(Durability durability) {
  const bool buffered = durability == Durability::buffered;
  locks_.try_shared(buffered ? Lock::buffered : Lock::synced);
  if (locks_.held_by_another(buffered ? Lock::synced : Lock::buffered)) {
    throw Error(ErrorCode::busy,
                fmt::format("{} is open with {} durability, and all its writers must agree",
                            location_.path, buffered ? "synced" : "buffered"));
  }
  if (locks_.held_by_another(Lock::frozen)) {
    throw Error(ErrorCode::busy, fmt::format("{} is open in a reader that may not write its lock "
                                             "files, which keeps writers out",
                                             location_.path));
  }
}

void Directory::freeze() {
  freeze_ = std::make_shared<LockFile>(location_ / names::identity, false);
  if (!freeze_->try_shared(Lock::frozen) || has_other_writer()) {
    throw Error(
        ErrorCode::busy,
        fmt::format("{} is open for writing, and reading beside a writer needs write access "
                    "to the directory and its files",
                    location_.path));
  }
}

void Directory::map_control() {
  const std::string path = location_ / names::control;
  if (alone_ && !frozen_) {
    attempt([&] {
      if (is_copied_on_write(path)) renew_control_file(location_, path);
    });
  }
  const auto file = frozen_ || !alone_
                        ? location_.files.open(
                              path, frozen_ ? FileSystem::Access::read : FileSystem::Access::write)
                        : location_.files.create(path, location_.permissions);
  const bool whole = file && file->size() >= control_file_bytes;
  if (!alone_ && !whole) {
    throw Error(ErrorCode::damaged,
                fmt::format("{} was removed or cut while the database was open: "
                            "close every handle, and open it again",
                            path));
  }
  if (!whole && !frozen_) fill_control_file(*file, {});
  if (whole || !frozen_) {
    control_ = file->map(control_file_bytes);
    if (!frozen_) {
      control_ = MappingWatch::watched(control_, control_file_bytes,
                                       MappingWatch::Ending::full_disk(path));
      prepare_for_stores(control_.get(), control_file_bytes, path);
    }
    synced_before_ = synced_according_to(control(), location_.database_id);
    dirty_end_before_ = control().dirty_end;
  }
  if (!alone_) {
    FileHeader::read({control_.get(), control_file_bytes}, FileKind::control, path,
                     location_.database_id);
  }
  if (frozen_) {
    const auto own = std::make_shared<Control>();
    control_ = Mapping(own, reinterpret_cast<char*>(own.get()));
  }
}

void Directory::reset_control(Control& fresh) {
  fresh.header =
      FileHeader::make(FileKind::control, location_.database_id, control_file_bytes, format_);
  fresh.replica = control().replica.load();
  fresh.set_synced(fresh.written);
  std::memcpy(control_.get(), static_cast<const void*>(&fresh), sizeof fresh);
}

void Directory::open_gate() {
  if (frozen_) return;
  if (alone_) locks_.try_shared(Lock::liveness);
  locks_.unlock(Lock::gate);
}

void Directory::release() {
  locks_.unlock(Lock::liveness);
  locks_.unlock(Lock::synced);
  locks_.unlock(Lock::buffered);
}

}  // namespace wakedb::detail
