#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wakedb::testing {

/// A model of some files: what is on the disk, and what is only in the kernel's cache.
class DiskState {
 public:
  /// A file or a directory, whatever its name.
  struct Node {
    void write(std::size_t offset, std::string_view bytes);
    /// Adds a hole at the end, or cuts it off there.
    void resize(std::size_t bytes);
    void sync();
    /// What a write through a descriptor with O_DSYNC does: it saves only its own sectors.
    void sync_range(std::size_t offset, std::size_t bytes);
    /// As on Linux, the sectors that did not make it stay in the cache but count as clean, so that
    /// no later sync saves them unless they are written again.
    void fail_sync(std::mt19937_64& random);

    bool is_directory = false;
    std::string durable = {};
    std::string cached = {};
    /// For each sector written since the last sync, what it has held since.
    std::map<std::size_t, std::vector<std::string>> unsynced = {};
    /// The lengths that resize() has given it: the durable one, and each since. Whatever lies
    /// between the content and such a length is a hole.
    std::vector<std::size_t> lengths = {0};
  };
  using NodeId = std::size_t;
  /// Each name begins with a slash.
  using Names = std::map<std::string, NodeId>;

  const Names& names() const { return cached_names_; }
  Node& node(NodeId id) { return nodes_.at(id); }
  const Node& node(NodeId id) const { return nodes_.at(id); }

  /// These do nothing if there is nothing to do. Each is atomic, and none is durable until its
  /// directory is synced.
  void create(const std::string& name, Node node);
  void rename(const std::string& from, const std::string& to);
  void exchange(const std::string& one, const std::string& other);
  void remove(const std::string& name);
  void sync_directory(const std::string& directory);

  /// One of the states that a power cut could leave. Each unsynced sector has any of the contents
  /// that it has had since its last sync, as has each length, and each unsynced change of a name is
  /// kept or lost.
  DiskState after_power_cut(std::mt19937_64& random) const;

 private:
  /// A directory and a name within it, so that what a directory holds moves with it.
  using Entry = std::pair<NodeId, std::string>;
  using Entries = std::map<Entry, NodeId>;
  static constexpr NodeId root = static_cast<NodeId>(-1);

  struct NameChange {
    void apply_to(Entries& changed) const;

    /// The one whose sync makes it durable.
    NodeId directory = root;
    /// What each entry names afterwards, if anything.
    std::vector<std::pair<Entry, std::optional<NodeId>>> entries;
  };

  /// Adds all that can be reached from `directory`, whose name is `path`.
  static void list(const Entries& entries, NodeId directory, const std::string& path, Names& names);
  NodeId id_of(const std::string& name) const { return name.empty() ? root : names().at(name); }
  Entry entry_of(const std::string& name) const;
  void change(const NameChange& change);

  std::vector<Node> nodes_;
  Names cached_names_;
  Entries cached_entries_;
  Entries durable_entries_;
  std::vector<NameChange> unsynced_names_;
};

}  // namespace wakedb::testing
