#include "store/lmdb_environment.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <fstream>
#include <iterator>
#include <map>
#include <thread>

#include "os/attempt.h"
#include "os/bytes.h"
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

/// Under a limit on address space, LMDB's map gets a fixed share of what is left. So a larger limit
/// leaves more for everything: that map, this process's own, the log and the heap.
std::uint64_t address_space_for_map() {
  struct rlimit limit{};
  if (::getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return UINT64_MAX;
  std::uint64_t taken_pages = 0;
  std::ifstream("/proc/self/statm") >> taken_pages;
  const auto page_bytes = static_cast<std::uint64_t>(::getpagesize());
  const std::uint64_t allowed_pages = limit.rlim_cur / page_bytes;
  return (allowed_pages - std::min(taken_pages, allowed_pages)) / 4 * page_bytes;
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
  // One that a full disk kept from closing has the lock file of the name that the file had then.
  if (LmdbEnvironment* const left = shared.environment;
      left != nullptr && shared.users == 0 && !left->fork_guard_.forked() && left->path_ != path) {
    if (!left->has_room_for_locks()) left->lock_file_->report_full_disk();
    delete std::exchange(shared.environment, nullptr);
  }
  if (shared.environment == nullptr || shared.environment->fork_guard_.forked()) {
    shared = {new LmdbEnvironment(location, path, options, frozen), 0};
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
            // Closing stores into the lock file too. The file then stays open for its next user.
            if (!released->has_room_for_locks()) return;
            open_environments().erase(file);
            delete released;
          }};
}

LmdbEnvironment::LmdbEnvironment(const Location& location, std::string path, const Options& options,
                                 bool frozen)
    : path_(std::move(path)), frozen_(frozen), tables_(path_) {
  if (!frozen) lock_file_.emplace(location, path_ + "-lock", options.max_snapshots);
  const auto opening = watch_lock_file();
  // The map is never resized, since that would unmap it under a writer in another thread.
  std::uint64_t map_bytes =
      std::max(std::min(options.max_table_bytes, address_space_for_map()), min_map_bytes);
  int result = open(map_bytes);
  while ((result == ENOMEM || result == EINVAL) && map_bytes > min_map_bytes) {
    map_bytes /= 2;
    result = open(map_bytes);
  }
  check(result, "open");
  // LMDB has only now written those of a new file.
  tables_.check_meta_pages();

  // In newer versions of LMDB, the last process to close destroys the mutexes, even if another is
  // waiting to open. They are made anew by a process that opens the file while no other has it.
  const auto mutexes_are_destroyed = [this] {
    check_files();
    MDB_txn* trial = nullptr;
    const int begun = mdb_txn_begin(handle(), nullptr, MDB_RDONLY, &trial);
    if (begun == MDB_SUCCESS) mdb_txn_abort(trial);
    return begun == EINVAL;
  };
  for (std::chrono::microseconds pause(100);
       pause < std::chrono::seconds(1) && mutexes_are_destroyed(); pause *= 2) {
    handle_.reset();
    std::this_thread::sleep_for(pause);
    check(open(map_bytes), "open");
  }
  ::fcntl(descriptor(), F_SETFD, FD_CLOEXEC);
  watched_ = tables_.watch_lmdb_mapping(map_bytes);
  if (lock_file_) std::ranges::move(lock_file_->watch_lmdb_mapping(), std::back_inserter(watched_));
  idle_.reserve(max_idle_transactions);
  clear_dead_readers();
  MDB_txn* txn = begin_read();
  result = mdb_dbi_open(txn, nullptr, 0, &map_);
  mdb_txn_abort(txn);
  check(result, "open");
}

LmdbEnvironment::~LmdbEnvironment() {
  for (MDB_txn* txn : idle_) mdb_txn_abort(txn);
  for (MDB_txn* txn : unended_) mdb_txn_abort(txn);
  // Closing stores into the lock file and unmaps it in one call.
  std::unique_ptr<MappingWatch> closing;
  attempt([&] { closing = watch_lock_file(); });
  watched_.clear();
  handle_.reset();
}

std::unique_ptr<MappingWatch> LmdbEnvironment::watch_lock_file() const {
  return lock_file_ ? lock_file_->watch_this_thread() : nullptr;
}

int LmdbEnvironment::open(std::uint64_t map_bytes) {
  handle_.reset();
  MDB_env* created = nullptr;
  check(mdb_env_create(&created), "open");
  handle_.reset(created);
  check(mdb_env_set_mapsize(created, map_bytes), "open");
  if (lock_file_) check(mdb_env_set_maxreaders(created, lock_file_->slots()), "open");
  const unsigned flags = MDB_NOSUBDIR | MDB_NOTLS | (frozen_ ? MDB_RDONLY | MDB_NOLOCK : 0);
  const StandardStreamsHeld out_of_reach;
  return mdb_env_open(created, path_.c_str(), flags, 0600);
}

bool LmdbEnvironment::has_room_for_locks() const noexcept {
  if (!lock_file_ || !lock_file_->copies_on_write()) return true;
  MDB_envinfo info{};
  mdb_env_info(handle(), &info);
  return lock_file_->make_room(std::min(info.me_numreaders + 1, info.me_maxreaders));
}

void LmdbEnvironment::check_files() const {
  tables_.check_length();
  if (!has_room_for_locks()) lock_file_->report_full_disk();
}

MDB_txn* LmdbEnvironment::begin_read() {
  check_files();
  MDB_txn* txn = nullptr;
  {
    const std::lock_guard guard(mutex_);
    for (; !unended_.empty(); unended_.pop_back()) mdb_txn_abort(unended_.back());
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
  if (!has_room_for_locks()) {
    const std::lock_guard guard(mutex_);
    attempt([&] { unended_.push_back(txn); });
    return;
  }
  mdb_txn_reset(txn);
  const std::lock_guard guard(mutex_);
  if (idle_.size() < max_idle_transactions) {
    idle_.push_back(txn);
  } else {
    mdb_txn_abort(txn);
  }
}

MDB_txn* LmdbEnvironment::begin_write() {
  check_files();
  MDB_txn* txn = nullptr;
  check(mdb_txn_begin(handle(), nullptr, 0, &txn), "write");
  return txn;
}

void LmdbEnvironment::clear_dead_readers() {
  check_files();
  int cleared = 0;
  check(mdb_reader_check(handle(), &cleared), "check the readers of");
}

std::uint64_t LmdbEnvironment::used_bytes() const {
  tables_.check_length();
  MDB_envinfo info{};
  MDB_stat stat{};
  check(mdb_env_info(handle(), &info), "examine");
  check(mdb_env_stat(handle(), &stat), "examine");
  return (info.me_last_pgno + 1) * stat.ms_psize;
}

// When LMDB cannot write a meta page, it puts the old id back, but leaves the new roots. That is
// just what a flipped bit in the id of the newest version looks like.
void LmdbEnvironment::restore_meta_page(const MetaPage& before) {
  const std::uint64_t number = before.header.number;
  const MetaPage found = tables_.copy_meta_page(number);
  if (found.transaction != before.transaction || bytes_of(found) == bytes_of(before)) return;
  const auto offset = static_cast<off_t>(number * before.free.page_bytes);
  if (::pwrite(descriptor(), &before, sizeof before, offset) < 0) {
    throw_system_error(errno, "write", path_);
  }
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
    case MDB_MAP_RESIZED:
      // A damaged meta page can claim any length.
      tables_.check_meta_pages();
      [[fallthrough]];
    case MDB_MAP_FULL:
      throw Error(
          ErrorCode::no_space,
          fmt::format("{} has outgrown the address space reserved for it: open it again with "
                      "a larger Options::max_table_bytes, or under a larger `ulimit -v`",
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
      report_other_lmdb(path_);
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
