#include "crash/simulated_disk.h"

#include <algorithm>

#include "support/files.h"

namespace wakedb::testing {
namespace {

constexpr std::size_t sector_bytes = 512;

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

template <typename Names>
void apply_change(const Names& change, Names& names) {
  for (const auto& [path, node] : change) {
    if (node) {
      names[path] = node;
    } else {
      names.erase(path);
    }
  }
}

/// A fold may be writing the file. It is consistent if LMDB's two meta pages stood still.
std::string read_tables(const std::string& path) {
  for (std::string content = read_file(path);;) {
    std::string again = read_file(path);
    if (again.compare(0, 8192, content, 0, 8192) == 0) return content;
    content = std::move(again);
  }
}

}  // namespace

class SimulatedDisk::TrackedFile final : public detail::File {
 public:
  TrackedFile(SimulatedDisk& disk, std::unique_ptr<File> real, std::shared_ptr<Node> node)
      : disk_(disk), real_(std::move(real)), node_(std::move(node)) {}

  void write(std::uint64_t offset, std::span<const std::string_view> parts) override {
    const std::lock_guard guard(disk_.mutex_);
    real_->write(offset, parts);
    std::string& content = node_->current;
    std::size_t end = offset;
    for (const std::string_view part : parts) {
      content.resize(std::max(content.size(), end + part.size()));
      end += part.copy(content.data() + end, part.size());
    }
    for (std::size_t at = offset / sector_bytes * sector_bytes; at < end; at += sector_bytes) {
      node_->unsynced[at].push_back(content.substr(at, sector_bytes));
    }
    disk_.changed();
  }

  void sync() override {
    const std::lock_guard guard(disk_.mutex_);
    if (disk_.ignore_file_syncs_) return;
    node_->durable = node_->current;
    node_->unsynced.clear();
    disk_.changed();
  }

  std::uint64_t size() const override { return real_->size(); }
  detail::Mapping map(std::size_t bytes) const override { return real_->map(bytes); }

 private:
  SimulatedDisk& disk_;
  std::unique_ptr<File> real_;
  std::shared_ptr<Node> node_;
};

SimulatedDisk::SimulatedDisk(std::string root) : root_(std::move(root)) {
  adopt(root_);
  durable_ = current_;
}

void SimulatedDisk::adopt(const std::string& directory) {
  for (const std::string& name : real_.list(directory)) {
    const std::string path = std::string(directory).append("/").append(name);
    const auto node = current_[path] = std::make_shared<Node>();
    node->is_directory = real_.status(path)->is_directory;
    if (node->is_directory) {
      adopt(path);
    } else {
      node->durable = node->current = read_file(path);
    }
  }
}

void SimulatedDisk::after_each_change(std::function<void()> observer) {
  const std::lock_guard guard(mutex_);
  observer_ = std::move(observer);
}

void SimulatedDisk::cut_power(const std::string& target, std::mt19937_64& random) {
  const std::lock_guard guard(mutex_);
  // From keeping nothing that was unsynced to keeping all of it.
  const std::uint64_t kept_in_four = random() % 5;
  const auto survives = [&] { return random() % 4 < kept_in_four; };

  Names names = durable_;
  for (const NameChange& change : unsynced_names_) {
    if (survives()) apply_change(change.names, names);
  }
  real_.create_directory(target, {});
  for (const auto& [path, node] : names) {
    const std::string copy = target + path.substr(root_.size());
    if (!real_.status(parent_of(copy)) || path.ends_with("-lock")) continue;
    if (node->is_directory) {
      real_.create_directory(copy, {});
      continue;
    }
    std::string content = node->durable;
    for (const auto& [at, versions] : node->unsynced) {
      if (!survives()) continue;
      const std::string& sector =
          random() % 2 == 0 ? versions.back() : versions[random() % versions.size()];
      content.resize(std::max(content.size(), at + sector.size()));
      sector.copy(content.data() + at, sector.size());
    }
    if (const auto live = current_.find(path); live != current_.end() && live->second == node) {
      if (path.ends_with(".mdb")) content = read_tables(path);
      if (path.ends_with("/control") && survives()) content = read_file(path);
    }
    write_file(copy, content);
  }
}

std::unique_ptr<detail::File> SimulatedDisk::open(const std::string& path, Access access) {
  const std::lock_guard guard(mutex_);
  auto file = real_.open(path, access);
  if (!file) return nullptr;
  return std::make_unique<TrackedFile>(*this, std::move(file), current_.at(path));
}

std::unique_ptr<detail::File> SimulatedDisk::create(const std::string& path,
                                                    const detail::Permissions& permissions) {
  const std::lock_guard guard(mutex_);
  auto file = real_.create(path, permissions);
  if (!current_.contains(path)) change_names({{path, std::make_shared<Node>()}});
  return std::make_unique<TrackedFile>(*this, std::move(file), current_.at(path));
}

void SimulatedDisk::rename(const std::string& from, const std::string& to) {
  const std::lock_guard guard(mutex_);
  real_.rename(from, to);
  change_names({{from, nullptr}, {to, current_.at(from)}});
}

void SimulatedDisk::replace(const std::string& from, const std::string& to) {
  const std::lock_guard guard(mutex_);
  real_.replace(from, to);
  // LMDB wrote and synced it past this seam.
  if (to.ends_with(".mdb")) current_.at(from)->durable = read_file(to);
  change_names({{from, nullptr}, {to, current_.at(from)}});
}

void SimulatedDisk::remove(const std::string& path) {
  const std::lock_guard guard(mutex_);
  real_.remove(path);
  if (current_.contains(path)) change_names({{path, nullptr}});
}

void SimulatedDisk::create_directory(const std::string& path,
                                     const detail::Permissions& permissions) {
  const std::lock_guard guard(mutex_);
  real_.create_directory(path, permissions);
  if (current_.contains(path)) return;
  const auto node = std::make_shared<Node>();
  node->is_directory = true;
  change_names({{path, node}});
}

void SimulatedDisk::sync_directory(const std::string& path) {
  const std::lock_guard guard(mutex_);
  const auto is_in_it = [&](const NameChange& change) { return change.directory == path; };
  for (const NameChange& change : unsynced_names_) {
    if (is_in_it(change)) apply_change(change.names, durable_);
  }
  std::erase_if(unsynced_names_, is_in_it);
  changed();
}

void SimulatedDisk::change_names(const Names& names) {
  apply_change(names, current_);
  unsynced_names_.push_back({parent_of(names.begin()->first), names});
  changed();
}

void SimulatedDisk::changed() {
  if (observer_) observer_();
}

}  // namespace wakedb::testing
