#include "store/lmdb_environment.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "os/disk_space.h"
#include "os/system_error.h"
#include "store/checkpoint.h"

namespace wakedb::detail {
namespace {

constexpr std::size_t max_idle_transactions = 4;
constexpr std::uint64_t min_map_bytes = std::uint64_t{1} << 20;

struct Shared {
  LmdbEnvironment* environment = nullptr;
  std::size_t users = 0;
};

/// By device and inode. ForkGuard::hold_forks() guards it.
std::map<std::pair<std::uint64_t, std::uint64_t>, Shared>& open_environments() {
  // Never destroyed: a database in static storage may still use it at exit.
  static auto* const environments = new std::map<std::pair<std::uint64_t, std::uint64_t>, Shared>;
  return *environments;
}

/// Makes LMDB's lock file, with the database's permissions and without the holes that LMDB would
/// leave in it. Returns how many reader slots to ask for. Closing a descriptor of this file drops
/// the process's locks on it, so this must not be called while LMDB has it open.
unsigned prepare_lock_file(const Location& location, const std::string& path, unsigned slots) {
  constexpr std::uint64_t header_bytes = 256;
  constexpr std::uint64_t slot_bytes = 64;
  const std::uint64_t present_bytes = location.files.create(path, location.permissions)->size();
  try {
    reserve_space(path, std::max(present_bytes, header_bytes + slots * slot_bytes));
    return slots;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::no_space || present_bytes == 0) throw;
  }
  // A full disk must not keep out whoever comes to trim. LMDB uses all the slots that the file has.
  reserve_space(path, present_bytes);
  return 1;
}

}  // namespace

std::shared_ptr<LmdbEnvironment> LmdbEnvironment::share(const Location& location,
                                                        const std::string& path,
                                                        const Options& options, bool frozen) {
  const auto status = location.files.status(path);
  if (!status) throw_system_error(ENOENT, "open", path);
  const std::pair file(status->device, status->inode);

  auto no_forks = ForkGuard::hold_forks();
  Shared& shared = open_environments()[file];
  if (shared.environment == nullptr || shared.environment->fork_guard_.forked()) {
    Options granted = options;
    if (!frozen) {
      granted.max_snapshots = prepare_lock_file(location, path + "-lock", options.max_snapshots);
    }
    shared = {new LmdbEnvironment(path, granted, frozen), 0};
  } else if (shared.environment->frozen_ && !frozen) {
    throw Error(ErrorCode::busy,
                fmt::format("{} is still open write-protected in this process", path));
  }
  ++shared.users;
  LmdbEnvironment* environment = shared.environment;
  no_forks.unlock();

  return {environment, [file](LmdbEnvironment* released) {
            if (released->fork_guard_.forked()) return;
            const auto held = ForkGuard::hold_forks();
            if (--open_environments()[file].users > 0) return;
            open_environments().erase(file);
            delete released;
          }};
}

LmdbEnvironment::LmdbEnvironment(std::string path, const Options& options, bool frozen)
    : path_(std::move(path)), frozen_(frozen) {
  // The map is never resized, since that would unmap it under live readers.
  std::uint64_t map_bytes = std::max(options.max_table_bytes, min_map_bytes);
  int result = open(options, map_bytes);
  while ((result == ENOMEM || result == EINVAL) && map_bytes > min_map_bytes) {
    map_bytes /= 2;
    result = open(options, map_bytes);
  }
  check(result, "open");
  ::fcntl(descriptor(), F_SETFD, FD_CLOEXEC);
  // Reading a page past the end would be a crash. A fold makes the file longer and shorter again,
  // but never shorter than what was used before, so the length is read last.
  if (const std::uint64_t used = used_bytes(); file_bytes() < used) {
    report_damage(fmt::format("it was cut to {} of its {} bytes", file_bytes(), used));
  }
  idle_.reserve(max_idle_transactions);
  clear_dead_readers();
  MDB_txn* txn = begin_read();
  result = mdb_dbi_open(txn, nullptr, 0, &map_);
  mdb_txn_abort(txn);
  check(result, "open");
}

LmdbEnvironment::~LmdbEnvironment() {
  for (MDB_txn* txn : idle_) mdb_txn_abort(txn);
}

int LmdbEnvironment::open(const Options& options, std::uint64_t map_bytes) {
  handle_.reset();
  MDB_env* created = nullptr;
  check(mdb_env_create(&created), "open");
  handle_.reset(created);
  check(mdb_env_set_mapsize(created, map_bytes), "open");
  check(mdb_env_set_maxreaders(created, options.max_snapshots), "open");
  const unsigned flags = MDB_NOSUBDIR | MDB_NOTLS | (frozen_ ? MDB_RDONLY | MDB_NOLOCK : 0);
  const StandardStreamsHeld out_of_reach;
  return mdb_env_open(created, path_.c_str(), flags, 0600);
}

MDB_txn* LmdbEnvironment::begin_read() {
  MDB_txn* txn = nullptr;
  {
    const std::lock_guard guard(mutex_);
    if (!idle_.empty()) {
      txn = idle_.back();
      idle_.pop_back();
    }
  }
  if (txn != nullptr) {
    if (mdb_txn_renew(txn) == MDB_SUCCESS) return txn;
    mdb_txn_abort(txn);
  }
  int result = mdb_txn_begin(handle(), nullptr, MDB_RDONLY, &txn);
  if (result == MDB_READERS_FULL) {
    clear_dead_readers();
    result = mdb_txn_begin(handle(), nullptr, MDB_RDONLY, &txn);
  }
  check(result, "read");
  return txn;
}

void LmdbEnvironment::end_read(MDB_txn* txn) noexcept {
  // The slot is the parent's.
  if (fork_guard_.forked()) return;
  mdb_txn_reset(txn);
  const std::lock_guard guard(mutex_);
  if (idle_.size() < max_idle_transactions) {
    idle_.push_back(txn);
  } else {
    mdb_txn_abort(txn);
  }
}

MDB_txn* LmdbEnvironment::begin_write() {
  MDB_txn* txn = nullptr;
  check(mdb_txn_begin(handle(), nullptr, 0, &txn), "write");
  return txn;
}

void LmdbEnvironment::clear_dead_readers() {
  int cleared = 0;
  check(mdb_reader_check(handle(), &cleared), "check the readers of");
}

std::optional<std::uint64_t> LmdbEnvironment::version_of(MDB_txn* txn) const {
  // LMDB takes the id before it copies the root, so two commits in between give it a later tree.
  MDB_envinfo info{};
  check(mdb_env_info(handle(), &info), "examine");
  if (info.me_last_txnid != mdb_txn_id(txn)) return std::nullopt;
  return info.me_last_txnid;
}

std::shared_ptr<LookupCache> LmdbEnvironment::lookup_cache(MDB_txn* txn) {
  MDB_stat stat{};
  check(mdb_stat(txn, map_, &stat), "examine");
  const std::size_t capacity = LookupCache::capacity_for(stat.ms_entries);
  const std::lock_guard guard(mutex_);
  if (!lookup_cache_ || lookup_cache_->capacity() < capacity) {
    lookup_cache_ = std::make_shared<LookupCache>(capacity);
  }
  return lookup_cache_;
}

std::uint64_t LmdbEnvironment::used_bytes() const {
  MDB_envinfo info{};
  MDB_stat stat{};
  check(mdb_env_info(handle(), &info), "examine");
  check(mdb_env_stat(handle(), &stat), "examine");
  return (info.me_last_pgno + 1) * stat.ms_psize;
}

std::uint64_t LmdbEnvironment::file_bytes() const {
  struct stat status{};
  if (::fstat(descriptor(), &status) != 0) throw_system_error(errno, "examine", path_);
  return static_cast<std::uint64_t>(status.st_size);
}

void LmdbEnvironment::resize_file(std::uint64_t bytes) const {
  if (::ftruncate(descriptor(), static_cast<off_t>(bytes)) != 0) {
    throw_system_error(errno, "resize", path_);
  }
}

int LmdbEnvironment::descriptor() const {
  int number = -1;
  check(mdb_env_get_fd(handle(), &number), "examine");
  return number;
}

void LmdbEnvironment::report_damage(std::string_view fault) const {
  report_damaged_tables(fmt::format("{} is damaged: {}", path_, fault));
}

void LmdbEnvironment::fail(int result, std::string_view action) const {
  switch (result) {
    case MDB_READERS_FULL:
      throw Error(ErrorCode::limit_exceeded,
                  fmt::format("{} has too many open snapshots: see Options::max_snapshots", path_));
    case MDB_MAP_FULL:
    case MDB_MAP_RESIZED:
      throw Error(
          ErrorCode::no_space,
          fmt::format("{} has outgrown the address space reserved for it: open it again with "
                      "a larger Options::max_table_bytes",
                      path_));
    case EAGAIN:
      throw Error(ErrorCode::busy,
                  fmt::format("{} is open in a process that has this one's id in another PID "
                              "namespace; processes that share a database must share a namespace",
                              path_));
    case EIO:
      // This is also what LMDB makes of a write that stops early.
      throw_system_error(is_disk_full(path_) ? ENOSPC : EIO, action, path_);
    case MDB_PANIC:
      throw Error(
          ErrorCode::io,
          fmt::format("a write to {} failed. Nothing is lost: close this process's handles, "
                      "drop its snapshots, and open it again",
                      path_));
    case MDB_VERSION_MISMATCH:
      // LMDB says this of the lock file too, whose layout depends on how LMDB was built.
      report_damaged_tables(
          fmt::format("{} is damaged, unless a program with another build of LMDB than this one's "
                      "({}) wrote it or has it open",
                      path_, mdb_version(nullptr, nullptr, nullptr)));
    case MDB_INVALID:
    case MDB_CORRUPTED:
    case MDB_PAGE_NOTFOUND:
    case MDB_CURSOR_FULL:
    case MDB_INCOMPATIBLE:
      report_damage(mdb_strerror(result));
    default:
      if (result > 0) throw_system_error(result, action, path_);
      throw Error(ErrorCode::io,
                  fmt::format("cannot {} {}: {}", action, path_, mdb_strerror(result)));
  }
}

}  // namespace wakedb::detail
