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
  const Entry entry = entry_of(name);
  change({entry.first, {{entry, nodes_.size() - 1}}});
}

void DiskState::rename(const std::string& from, const std::string& to) {
  change({entry_of(to).first, {{entry_of(from), std::nullopt}, {entry_of(to), id_of(from)}}});
}

void DiskState::exchange(const std::string& one, const std::string& other) {
  change({entry_of(one).first, {{entry_of(one), id_of(other)}, {entry_of(other), id_of(one)}}});
}

void DiskState::remove(const std::string& name) {
  if (cached_names_.contains(name))
    change({entry_of(name).first, {{entry_of(name), std::nullopt}}});
}

void DiskState::sync_directory(const std::string& directory) {
  if (!directory.empty() && !cached_names_.contains(directory)) return;
  const NodeId id = id_of(directory);
  const auto is_in_it = [&](const NameChange& change) { return change.directory == id; };
  for (const NameChange& change : unsynced_names_) {
    if (is_in_it(change)) change.apply_to(durable_entries_);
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

  Entries entries = durable_entries_;
  for (const NameChange& change : unsynced_names_) {
    if (random() % 100 < names_kept) change.apply_to(entries);
  }
  Names names;
  list(entries, root, "", names);
  DiskState after;
  for (const auto& [name, id] : names) {
    std::string content = node(id).durable;
    for (const auto& [at, versions] : node(id).unsynced) {
      if (random() % 100 >= sectors_kept) continue;
      overwrite(content, at,
                random() % 4 != 0 ? versions.back() : versions[random() % versions.size()]);
    }
    const std::vector<std::size_t>& lengths = node(id).lengths;
    after.create(
        name, {node(id).is_directory, content, content, {}, {lengths[random() % lengths.size()]}});
    after.sync_directory(parent_of(name));
  }
  return after;
}

void DiskState::NameChange::apply_to(Entries& changed) const {
  for (const auto& [entry, node] : entries) {
    changed.erase(entry);
    if (node) changed[entry] = *node;
  }
}

void DiskState::list(const Entries& entries, NodeId directory, const std::string& path,
                     Names& names) {
  for (auto at = entries.lower_bound({directory, ""});
       at != entries.end() && at->first.first == directory; ++at) {
    const std::string name = path + "/" + at->first.second;
    names[name] = at->second;
    list(entries, at->second, name, names);
  }
}

DiskState::Entry DiskState::entry_of(const std::string& name) const {
  return {id_of(parent_of(name)), name.substr(name.rfind('/') + 1)};
}

void DiskState::change(const NameChange& change) {
  change.apply_to(cached_entries_);
  cached_names_.clear();
  list(cached_entries_, root, "", cached_names_);
  unsynced_names_.push_back(change);
}

}  // namespace wakedb::testing
