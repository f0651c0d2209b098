#include "crash/simulated_disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <wakedb/error.h>

#include <filesystem>
#include <stdexcept>

#include "os/directory.h"
#include "support/files.h"

namespace wakedb::testing {
namespace {

bool is_tables_file(const std::string& name) {
  return name.ends_with(detail::names::tables) || name.ends_with(detail::names::unfinished_tables);
}

/// LMDB makes this file anew, and reading it would drop this process's locks on it.
bool is_lock_file(const std::string& name) { return name.ends_with("-lock"); }

[[noreturn]] void fail() { throw Error(ErrorCode::io, "the simulated disk failed"); }

}  // namespace

class SimulatedDisk::TrackedFile final : public detail::File {
 public:
  TrackedFile(SimulatedDisk& disk, std::unique_ptr<File> real, DiskState::NodeId node)
      : disk_(disk), real_(std::move(real)), node_(node) {}

  void write(std::uint64_t offset, std::span<const std::string_view> parts) override {
    const std::lock_guard guard(disk_.mutex_);
    std::string bytes;
    for (const std::string_view part : parts) bytes += part;
    const bool fails = disk_.fails();
    if (fails) bytes.resize(std::min(bytes.size(), disk_.failures_() % (2 * bytes.size() + 1)));
    real_->write_bytes(offset, bytes);
    disk_.state_.node(node_).write(offset, bytes);
    disk_.changed();
    if (fails) fail();
  }

  void sync() override {
    const std::lock_guard guard(disk_.mutex_);
    if (disk_.ignore_file_syncs_) return;
    disk_.changed();
    const bool fails = disk_.fails();
    DiskState::Node& node = disk_.state_.node(node_);
    fails ? node.fail_sync(disk_.failures_) : node.sync();
    disk_.changed();
    if (fails) fail();
  }

  // After a power cut, allocated blocks are no different from ones that were being zeroed.
  bool allocate(std::uint64_t bytes) override {
    const std::uint64_t before = size();
    write_bytes(before, std::string(bytes - before, '\0'));
    return true;
  }

  std::uint64_t size() const override { return real_->size(); }
  std::string read_start(std::size_t bytes) const override { return real_->read_start(bytes); }
  detail::Mapping map(std::size_t bytes) const override { return real_->map(bytes); }

 private:
  SimulatedDisk& disk_;
  std::unique_ptr<File> real_;
  DiskState::NodeId node_;
};

SimulatedDisk::SimulatedDisk(std::string root) : root_(std::move(root)) {
  adopt(root_);
  watch();
}

SimulatedDisk::SimulatedDisk(std::string root, DiskState state)
    : root_(std::move(root)), state_(std::move(state)) {
  fill(root_, state_);
  watch();
}

SimulatedDisk::~SimulatedDisk() { watching = nullptr; }

void SimulatedDisk::watch() {
  for (const auto& [name, id] : state_.names()) note_inode(name);
  if (watching.exchange(this) != nullptr) throw std::logic_error("two simulated disks at a time");
}

void SimulatedDisk::note_inode(const std::string& name) {
  if (!is_tables_file(name)) return;
  const detail::FileStatus status = real_.status(root_ + name).value();
  const std::lock_guard guard(inodes_mutex_);
  tables_files_[{status.device, status.inode}] = state_.names().at(name);
}

// Another file may be given its number.
void SimulatedDisk::forget_inode(const std::string& path) {
  const auto status = real_.status(path);
  const std::lock_guard guard(inodes_mutex_);
  if (status) tables_files_.erase({status->device, status->inode});
}

std::optional<DiskState::NodeId> SimulatedDisk::tables_node(int descriptor) {
  struct stat status{};
  if (::fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const std::lock_guard guard(inodes_mutex_);
  const auto found = tables_files_.find({status.st_dev, status.st_ino});
  return found != tables_files_.end() ? std::optional(found->second) : std::nullopt;
}

ssize_t SimulatedDisk::write_tables(int descriptor, std::span<const iovec> parts, off_t offset,
                                    const std::function<ssize_t()>& write) {
  const auto node = tables_node(descriptor);
  const ssize_t written = write();
  if (!node || written <= 0) return written;
  std::string bytes;
  for (const iovec& part : parts)
    bytes.append(static_cast<const char*>(part.iov_base), part.iov_len);
  bytes.resize(static_cast<std::size_t>(written));

  const std::lock_guard guard(mutex_);
  state_.node(*node).write(static_cast<std::size_t>(offset), bytes);
  // No kill comes between such a write and its sync. It is that of a meta page, within one sector,
  // so a power cut meanwhile leaves the state before it or after it.
  if ((::fcntl(descriptor, F_GETFL) & O_DSYNC) != 0) {
    state_.node(*node).sync_range(static_cast<std::size_t>(offset), bytes.size());
  }
  changed();
  return written;
}

void SimulatedDisk::sync_tables(int descriptor) {
  const auto node = tables_node(descriptor);
  if (!node || ignore_tables_syncs_) return;
  const std::lock_guard guard(mutex_);
  state_.node(*node).sync();
  changed();
}

void SimulatedDisk::resize_tables(int descriptor, off_t bytes) {
  const auto node = tables_node(descriptor);
  if (!node) return;
  const std::lock_guard guard(mutex_);
  state_.node(*node).resize(static_cast<std::size_t>(bytes));
}

void SimulatedDisk::adopt(const std::string& directory) {
  for (const std::string& name : real_.list(directory)) {
    const std::string path = std::string(directory).append("/").append(name);
    const bool is_directory = real_.status(path)->is_directory;
    const std::string content = is_directory || is_lock_file(name) ? "" : read_file(path);
    state_.create(name_of(path), {is_directory, content, content});
    if (is_directory) adopt(path);
  }
  state_.sync_directory(name_of(directory));
}

void SimulatedDisk::fill(const std::string& directory, const DiskState& state) {
  detail::FileSystem& real = detail::FileSystem::system();
  real.create_directory(directory, {});
  for (const auto& [name, id] : state.names()) {
    if (state.node(id).is_directory) {
      real.create_directory(directory + name, {});
    } else {
      const DiskState::Node& node = state.node(id);
      real.create(directory + name, {})->write_bytes(0, node.cached);
      if (node.lengths.back() > node.cached.size()) {
        std::filesystem::resize_file(directory + name, node.lengths.back());
      }
    }
  }
}

void SimulatedDisk::after_each_change(std::function<void()> observer) {
  const std::lock_guard guard(mutex_);
  observer_ = std::move(observer);
}

DiskState SimulatedDisk::state() {
  const std::lock_guard guard(mutex_);
  for (const auto& [name, id] : state_.names()) {
    DiskState::Node& node = state_.node(id);
    if (name.ends_with("/control")) node.write(0, read_file(root_ + name));
  }
  return state_;
}

void SimulatedDisk::cut_power(const std::string& target, std::mt19937_64& random) {
  fill(target, state().after_power_cut(random));
}

void SimulatedDisk::fail_one_in(std::uint64_t odds, std::uint64_t seed) {
  const std::lock_guard guard(mutex_);
  failure_odds_ = odds;
  failures_.seed(seed);
}

std::unique_ptr<detail::File> SimulatedDisk::open(const std::string& path, Access access) {
  const std::lock_guard guard(mutex_);
  auto file = real_.open(path, access);
  return file ? track(std::move(file), path) : nullptr;
}

std::unique_ptr<detail::File> SimulatedDisk::create(const std::string& path,
                                                    const detail::Permissions& permissions) {
  const std::lock_guard guard(mutex_);
  auto file = real_.create(path, permissions);
  if (!state_.names().contains(name_of(path))) {
    state_.create(name_of(path), {});
    note_inode(name_of(path));
    changed();
  }
  return track(std::move(file), path);
}

void SimulatedDisk::rename(const std::string& from, const std::string& to) {
  const std::lock_guard guard(mutex_);
  real_.rename(from, to);
  state_.rename(name_of(from), name_of(to));
  changed();
}

void SimulatedDisk::replace(const std::string& from, const std::string& to) {
  const std::lock_guard guard(mutex_);
  forget_inode(to);
  real_.replace(from, to);
  state_.rename(name_of(from), name_of(to));
  changed();
}

void SimulatedDisk::exchange(const std::string& one, const std::string& other) {
  const std::lock_guard guard(mutex_);
  real_.exchange(one, other);
  state_.exchange(name_of(one), name_of(other));
  changed();
}

void SimulatedDisk::remove(const std::string& path) {
  const std::lock_guard guard(mutex_);
  forget_inode(path);
  real_.remove(path);
  if (!state_.names().contains(name_of(path))) return;
  state_.remove(name_of(path));
  changed();
}

void SimulatedDisk::create_directory(const std::string& path,
                                     const detail::Permissions& permissions) {
  const std::lock_guard guard(mutex_);
  real_.create_directory(path, permissions);
  if (state_.names().contains(name_of(path))) return;
  state_.create(name_of(path), {.is_directory = true});
  changed();
}

void SimulatedDisk::sync_directory(const std::string& path) {
  const std::lock_guard guard(mutex_);
  changed();
  if (fails()) fail();
  state_.sync_directory(name_of(path));
  changed();
}

std::unique_ptr<detail::File> SimulatedDisk::track(std::unique_ptr<detail::File> file,
                                                   const std::string& path) {
  return std::make_unique<TrackedFile>(*this, std::move(file), state_.names().at(name_of(path)));
}

void SimulatedDisk::changed() {
  if (observer_) observer_();
}

}  // namespace wakedb::testing
