#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <vector>

#include "crash/disk_state.h"
#include "os/file_system.h"

namespace wakedb::testing {

/// Passes every call on to the real file system, and tracks what a power cut would leave of it.
///
/// LMDB writes past this seam, and lmdb_writes.cc reports its calls here. So does the mapping of
/// the control file, which may be left with any content that it ever had. There may be one at a
/// time.
class SimulatedDisk final : public detail::FileSystem {
 public:
  /// What is under `root` now counts as durable.
  explicit SimulatedDisk(std::string root);
  /// Fills the empty directory `root` with what processes would see of `state`.
  SimulatedDisk(std::string root, DiskState state);
  ~SimulatedDisk() override;

  /// Writes to `directory` what processes would see of `state`.
  static void fill(const std::string& directory, const DiskState& state);

  /// Runs after each call that changes something, and also just before each sync, while no other
  /// call can. It may call state() and cut_power().
  void after_each_change(std::function<void()> observer);

  /// The disk and the kernel's cache as they are now, which is what killing every process leaves.
  DiskState state();
  /// Writes to `target` one state that the disk could be in if power failed now.
  void cut_power(const std::string& target, std::mt19937_64& random);

  /// From now on one write or sync in `odds` fails, or none with 0. A write stops part of the way.
  void fail_one_in(std::uint64_t odds, std::uint64_t seed);
  /// From now on a sync of a file does nothing, to show that a test can fail.
  void ignore_file_syncs() { ignore_file_syncs_ = true; }
  /// The same for the syncs of a tables' file alone.
  void ignore_tables_syncs() { ignore_tables_syncs_ = true; }

  // For lmdb_writes.cc. They ignore any file but a tables' file on this disk.
  static inline std::atomic<SimulatedDisk*> watching = nullptr;
  ssize_t write_tables(int descriptor, std::span<const iovec> parts, off_t offset,
                       const std::function<ssize_t()>& write);
  void sync_tables(int descriptor);
  void resize_tables(int descriptor, off_t bytes);

  std::unique_ptr<detail::File> open(const std::string& path, Access access) override;
  std::unique_ptr<detail::File> create(const std::string& path,
                                       const detail::Permissions& permissions) override;
  void rename(const std::string& from, const std::string& to) override;
  void replace(const std::string& from, const std::string& to) override;
  void exchange(const std::string& one, const std::string& other) override;
  void remove(const std::string& path) override;
  void create_directory(const std::string& path, const detail::Permissions& permissions) override;
  void sync_directory(const std::string& path) override;
  std::vector<std::string> list(const std::string& directory) override {
    return real_.list(directory);
  }
  std::optional<detail::FileStatus> status(const std::string& path) override {
    return real_.status(path);
  }
  bool may_write(const std::string& path) override { return real_.may_write(path); }

 private:
  class TrackedFile;

  void adopt(const std::string& directory);
  void watch();
  void note_inode(const std::string& name);
  void forget_inode(const std::string& path);
  std::optional<DiskState::NodeId> tables_node(int descriptor);
  std::string name_of(const std::string& path) const { return path.substr(root_.size()); }
  std::unique_ptr<detail::File> track(std::unique_ptr<detail::File> file, const std::string& path);
  bool fails() { return failure_odds_ != 0 && failures_() % failure_odds_ == 0; }
  void changed();

  detail::FileSystem& real_ = detail::FileSystem::system();
  const std::string root_;
  std::atomic<bool> ignore_file_syncs_ = false;
  std::atomic<bool> ignore_tables_syncs_ = false;

  /// Calls on other files need only this lock.
  std::mutex inodes_mutex_;
  /// By device and inode.
  std::map<std::pair<std::uint64_t, std::uint64_t>, DiskState::NodeId> tables_files_;

  std::recursive_mutex mutex_;
  std::function<void()> observer_;
  DiskState state_;
  std::uint64_t failure_odds_ = 0;
  std::mt19937_64 failures_;
};

}  // namespace wakedb::testing
