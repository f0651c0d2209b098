#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <string_view>

#include "store/keys.h"

namespace wakedb::detail {

/// An ordered map that keeps every version of every key, and frees nothing until it is destroyed.
/// One thread at a time may write while any number read, and readers take no lock.
///
/// A skip list gives the order, and a hash table over the same nodes finds single keys.
class VersionedMap {
 public:
  struct Version {
    std::uint64_t stamp = 0;
    const Version* older = nullptr;
    Entry entry;
    bool erased = false;
  };

  /// A key and its versions. In memory, the key's bytes and then its links follow it.
  class Node {
   public:
    std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), key_bytes_}; }
    const Node* next() const { return link(0).load(std::memory_order_acquire); }
    /// The newest version whose stamp is at most `stamp`, or null.
    const Version* at(std::uint64_t stamp) const {
      const Version* version = newest_.load(std::memory_order_acquire);
      while (version != nullptr && version->stamp > stamp) version = version->older;
      return version;
    }

   private:
    friend class VersionedMap;
    explicit Node(std::size_t key_bytes) : key_bytes_(key_bytes) {}
    std::atomic<Node*>& link(std::size_t level) const {
      char* links = const_cast<char*>(key().data()) + key_bytes_;
      return reinterpret_cast<std::atomic<Node*>*>(links)[level];
    }

    std::atomic<const Version*> newest_ = nullptr;
    std::size_t key_bytes_;
  };

  VersionedMap();

  // Stamps must not go down. The key is copied; the entry's data must outlive the map.
  void put(std::string_view key, std::uint64_t stamp, const Entry& entry);
  void erase(std::string_view key, std::uint64_t stamp);
  /// A copy of `bytes` that lives as long as the map, aligned to 8.
  std::string_view keep(std::string_view bytes);

  /// How many keys it has. Only the writer may ask.
  std::size_t size() const { return size_; }

  // Null where there is no such node.
  const Node* find(std::string_view key, std::uint64_t key_hash) const;
  const Node* first_at_or_after(std::string_view key) const;
  const Node* last_before(std::string_view key) const;

 private:
  static constexpr std::size_t max_height = 12;
  using Path = std::array<Node*, max_height>;

  struct Slot {
    std::atomic<Node*> node = nullptr;
    std::uint64_t key_hash = 0;
  };
  /// Open addressing, at most half full. A reader may go on using one that was outgrown.
  struct Slots {
    Slot* slots;
    std::size_t mask;
  };

  void add_version(std::string_view key, const Version& version);
  Node* new_node(std::string_view key, std::size_t height);
  Node* insert_in_order(std::string_view key);
  /// Fills `path` with the last node before `key` at each level, and returns the one after path[0].
  Node* descend(std::string_view key, Path& path) const;
  Slots* new_slots(std::size_t count);
  void insert_in_slots(Node* node, std::uint64_t key_hash);

  std::pmr::monotonic_buffer_resource memory_;
  Node* start_;
  std::atomic<const Slots*> slots_;
  std::size_t size_ = 0;
};

}  // namespace wakedb::detail
