#include "crash/disk_state.h"

#include <algorithm>
#include <array>

namespace wakedb::testing {
namespace {

constexpr std::size_t sector_bytes = 512;

std::string parent_of(const std::string& name) { return name.substr(0, name.rfind('/')); }

void overwrite(std::string& content, std::size_t offset, std::string_view bytes) {
  content.resize(std::max(content.size(), offset + bytes.size()));
  bytes.copy(content.data() + offset, bytes.size());
}

}  // namespace

void DiskState::Node::write(std::size_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  overwrite(cached, offset, bytes);
  for (std::size_t at = offset / sector_bytes * sector_bytes; at < offset + bytes.size();
       at += sector_bytes) {
    unsynced[at].push_back(cached.substr(at, sector_bytes));
  }
}

void DiskState::Node::resize(std::size_t bytes) {
  if (bytes < cached.size()) cached.resize(bytes);
  unsynced.erase(unsynced.lower_bound(bytes), unsynced.end());
  lengths.push_back(bytes);
}

void DiskState::Node::sync_range(std::size_t offset, std::size_t bytes) {
  for (std::size_t at = offset / sector_bytes * sector_bytes; at < offset + bytes;
       at += sector_bytes) {
    overwrite(durable, at, unsynced.extract(at).mapped().back());
  }
}

void DiskState::Node::sync() {
  lengths = {lengths.back()};
  durable.resize(cached.size());
  for (const auto& [at, versions] : unsynced) overwrite(durable, at, versions.back());
  unsynced.clear();
}

void DiskState::Node::fail_sync(std::mt19937_64& random) {
  const std::uint64_t saved_in_four = random() % 5;
  std::erase_if(unsynced, [&](const auto&) { return random() % 4 >= saved_in_four; });
  sync();
}

void DiskState::create(const std::string& name, Node node) {
  if (cached_names_.contains(name)) return;
  nodes_.push_back(std::move(node));
  change({"", name, nodes_.size() - 1});
}

void DiskState::rename(const std::string& from, const std::string& to) {
  change({from, to, cached_names_.at(from)});
}

void DiskState::remove(const std::string& name) {
  if (cached_names_.contains(name)) change({name, ""});
}

void DiskState::sync_directory(const std::string& directory) {
  const auto is_in_it = [&](const NameChange& change) { return change.directory() == directory; };
  for (const NameChange& change : unsynced_names_) {
    if (is_in_it(change)) change.apply_to(durable_names_);
  }
  std::erase_if(unsynced_names_, is_in_it);
}

DiskState DiskState::after_power_cut(std::mt19937_64& random) const {
  // From keeping nothing that was unsynced, through losing the odd sector, to keeping all of it.
  const auto pick_percentage = [&] {
    return std::array{0U, 25U, 50U, 80U, 95U, 100U}[random() % 6];
  };
  const unsigned names_kept = pick_percentage();
  const unsigned sectors_kept = pick_percentage();

  Names names = durable_names_;
  for (const NameChange& change : unsynced_names_) {
    if (random() % 100 < names_kept) change.apply_to(names);
  }
  DiskState after;
  for (const auto& [name, id] : names) {
    const std::string parent = parent_of(name);
    if (!parent.empty() && !after.names().contains(parent)) continue;
    std::string content = node(id).durable;
    for (const auto& [at, versions] : node(id).unsynced) {
      if (random() % 100 >= sectors_kept) continue;
      overwrite(content, at,
                random() % 4 != 0 ? versions.back() : versions[random() % versions.size()]);
    }
    const std::vector<std::size_t>& lengths = node(id).lengths;
    after.create(
        name, {node(id).is_directory, content, content, {}, {lengths[random() % lengths.size()]}});
    after.sync_directory(parent);
  }
  return after;
}

std::string DiskState::NameChange::directory() const { return parent_of(to.empty() ? from : to); }

void DiskState::NameChange::apply_to(Names& names) const {
  names.erase(from);
  if (!to.empty()) names[to] = node;
}

void DiskState::change(const NameChange& change) {
  change.apply_to(cached_names_);
  unsynced_names_.push_back(change);
}

}  // namespace wakedb::testing
