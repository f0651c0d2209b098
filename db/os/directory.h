#pragma once

#include <wakedb/clock.h>
#include <wakedb/options.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "os/control.h"
#include "os/file_system.h"
#include "os/lock_file.h"

namespace wakedb::detail {

/// The names in a database's directory.
namespace names {
inline constexpr std::string_view identity = "identity";
/// The identity file while the database is being made. Renaming it is what completes a database.
inline constexpr std::string_view unfinished_identity = "identity.unfinished";
inline constexpr std::string_view control = "control";
/// An empty file, which only a replica has.
inline constexpr std::string_view replica = "replica";
/// What a promotion renames that file to.
inline constexpr std::string_view promoted = "promoted";
inline constexpr std::string_view log = "log";
inline constexpr std::string_view tables = "tables.mdb";
inline constexpr std::string_view tables_lock = "tables.mdb-lock";
/// The next tables' file, while it is being built.
inline constexpr std::string_view unfinished_tables = "tables.unfinished";
/// A second copy of the schemas, which only a trimmed database has.
inline constexpr std::string_view schemas = "schemas";
inline constexpr std::string_view unfinished_schemas = "schemas.unfinished";
}  // namespace names

/// Where a database's files are, and how to make more.
struct Location {
  /// Takes the seams and permissions from `options`.
  Location(const std::string& directory, const Options& options);

  std::string operator/(std::string_view name) const { return path + "/" + std::string(name); }

  FileSystem& files;
  const Clock& clock;
  std::string path;
  Permissions permissions;
  std::uint64_t database_id = 0;
};

bool is_replica(const Location& location);
/// Returns once the mark is durable.
void mark_as_replica(const Location& location);

/// One handle's hold on a database directory: its locks and the control file.
///
/// It is made holding the gate, so that nobody else opens until open_gate().
class Directory {
 public:
  /// Throws ErrorCode::not_a_database, or busy if a live handle conflicts with `options`.
  /// Unless it is read-only, it brings the database up to the present format.
  /// Only the maker of a database gives names::unfinished_identity.
  Directory(const std::string& path, const Options& options,
            std::string_view identity = names::identity);

  /// No other handle is live, so the control file means nothing until reset_control().
  bool alone() const { return alone_; }
  /// This handle cannot write the control file. It has a private one, and keeps writers out.
  bool frozen() const { return frozen_; }
  /// Whether any other handle is open for writing.
  bool has_other_writer() const {
    return locks_.held_by_another(Lock::synced) || locks_.held_by_another(Lock::buffered);
  }
  bool replica() const { return control().replica != 0; }
  /// For a replica, throws ErrorCode::read_only.
  void refuse_if_replica() const;
  /// For a frozen handle, hands over the lock that keeps writers out. Otherwise null.
  std::shared_ptr<LockFile> take_freeze() { return std::move(freeze_); }
  /// What the control file that was found says: how far the log was synced, and how far it may have
  /// been written. Either may be too low, and the second may be anything.
  Place synced_before() const { return synced_before_; }
  Place dirty_end_before() const { return dirty_end_before_; }
  /// Replaces the control file's content in one go, so that a kill leaves old values or new ones.
  void reset_control(Control& fresh);
  /// Completes a switch to a new tables' file, if one was begun. Whoever takes
  /// the gate must call it before opening the tables, as the constructor does.
  void finish_tables_switch() const;
  void open_gate();
  /// Gives up this handle's claims, after which another may recover the database.
  void release();

  const Location& location() const { return location_; }
  Control& control() const { return *reinterpret_cast<Control*>(control_.get()); }
  std::shared_ptr<Control> shared_control() const { return {control_, &control()}; }
  LockFile& locks() { return locks_; }
  const LockFile& locks() const { return locks_; }
  /// The same for every path to this database.
  std::pair<std::uint64_t, std::uint64_t> device_and_inode() const {
    return {identity_.device, identity_.inode};
  }
  /// A wait for a lock that begins now, and may last as long as the options say.
  LockWait lock_wait() const {
    return {location_.clock, LockInterruption::limit(lock_timeout_), &on_wait_};
  }
  /// The same for the sync lock. Its holder is syncing the waiter's commit too, or about to, so the
  /// timeout of the options does not apply.
  LockWait sync_wait() const { return {location_.clock, SyncInterruption::limit(), &on_wait_}; }
  LockWait no_wait() const { return {location_.clock, Wait::none()}; }

 private:
  void claim_durability(Durability durability);
  void freeze();
  void read_identity(const std::string& path);
  void upgrade_format(const std::string& identity_path);
  void map_control();

  Location location_;
  FileStatus identity_;
  std::optional<Duration> lock_timeout_;
  WaitHandler on_wait_;
  bool frozen_;
  LockFile locks_;
  std::shared_ptr<LockFile> freeze_;
  std::uint32_t format_ = 0;
  bool alone_ = true;
  Place synced_before_ = 0;
  Place dirty_end_before_ = 0;
  Mapping control_;
};

}  // namespace wakedb::detail
