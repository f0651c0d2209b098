#include "crash/simulated_disk.h"

#include <wakedb/error.h>

#include "support/files.h"

namespace wakedb::testing {
namespace {

/// A fold may be writing the file. A copy is consistent if LMDB's two meta pages were still the
/// same once it had been made.
std::string read_tables(const std::string& path) {
  for (std::string content = read_file(path);;) {
    std::string again = read_file(path);
    if (again.compare(0, 8192, content, 0, 8192) == 0) return content;
    content = std::move(again);
  }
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

  std::uint64_t size() const override { return real_->size(); }
  std::string read_start(std::size_t bytes) const override { return real_->read_start(bytes); }
  detail::Mapping map(std::size_t bytes) const override { return real_->map(bytes); }

 private:
  SimulatedDisk& disk_;
  std::unique_ptr<File> real_;
  DiskState::NodeId node_;
};

SimulatedDisk::SimulatedDisk(std::string root) : root_(std::move(root)) { adopt(root_); }

SimulatedDisk::SimulatedDisk(std::string root, DiskState state)
    : root_(std::move(root)), state_(std::move(state)) {
  fill(root_, state_);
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
  real_.create_directory(directory, {});
  for (const auto& [name, id] : state.names()) {
    if (state.node(id).is_directory) {
      real_.create_directory(directory + name, {});
    } else {
      write_file(directory + name, state.node(id).cached);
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
    if (name.ends_with(".mdb")) node.durable = node.cached = read_tables(root_ + name);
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
  real_.replace(from, to);
  state_.rename(name_of(from), name_of(to));
  changed();
}

void SimulatedDisk::remove(const std::string& path) {
  const std::lock_guard guard(mutex_);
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
