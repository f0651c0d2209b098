#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <vector>

#include "os/file_system.h"

namespace wakedb::testing {

/// Passes every call on to the real file system, and tracks what a power cut would leave of it.
///
/// LMDB and the control file's mapping write past this seam. The tables' file is taken as it is at
/// the moment of the cut, which trusts LMDB's commits to be atomic and durable.
class SimulatedDisk final : public detail::FileSystem {
 public:
  /// What is under `root` now counts as durable.
  explicit SimulatedDisk(std::string root);

  /// Runs after each call that changes something, while no other can. It may call cut_power().
  void after_each_change(std::function<void()> observer);

  /// Writes to `target` one state that the disk could be in if power failed now. Each unsynced
  /// sector has any of the contents that it has had since its last sync, and each unsynced change
  /// of a name is kept or lost.
  void cut_power(const std::string& target, std::mt19937_64& random);

  /// From now on a sync of a file does nothing, to show that a test can fail.
  void ignore_file_syncs() { ignore_file_syncs_ = true; }

  std::unique_ptr<detail::File> open(const std::string& path, Access access) override;
  std::unique_ptr<detail::File> create(const std::string& path,
                                       const detail::Permissions& permissions) override;
  void rename(const std::string& from, const std::string& to) override;
  void replace(const std::string& from, const std::string& to) override;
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

  struct Node {
    bool is_directory = false;
    std::string durable;
    std::string current;
    /// For each sector written since the last sync, what it has held since.
    std::map<std::size_t, std::vector<std::string>> unsynced;
  };
  using Names = std::map<std::string, std::shared_ptr<Node>>;

  /// Paths to set, or with null to remove, all at once.
  struct NameChange {
    std::string directory;
    Names names;
  };

  void adopt(const std::string& directory);
  void change_names(const Names& names);
  void changed();

  detail::FileSystem& real_ = detail::FileSystem::system();
  const std::string root_;
  bool ignore_file_syncs_ = false;

  std::recursive_mutex mutex_;
  std::function<void()> observer_;
  Names current_;
  Names durable_;
  std::vector<NameChange> unsynced_names_;
};

}  // namespace wakedb::testing
