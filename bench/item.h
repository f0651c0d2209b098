#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

/// The one table that every engine stores.
namespace wakedb::bench {

using ItemKey = std::array<char, 16>;

/// Owners count from 0 up to this.
inline constexpr std::uint64_t owner_count = 10'000;

/// A row. It views its key and payload.
struct Item {
  std::string_view key;
  /// The indexed field.
  std::uint64_t owner = 0;
  /// How many times the row was updated or, in a device's row, the time of its last heartbeat.
  std::uint64_t version = 0;
  std::string_view payload;
};

/// What a row holds besides its payload.
inline constexpr std::size_t item_fixed_bytes = sizeof(ItemKey) + 2 * sizeof(std::uint64_t);

inline std::string_view view_of(const ItemKey& key) { return {key.data(), key.size()}; }

/// A write to one row. Only the old row tells what the new one is.
struct Update {
  ItemKey key;
  std::optional<std::uint64_t> new_owner;
  std::string_view payload;
  /// Of a heartbeat. Only wakedb and RocksDB are given those.
  std::optional<std::uint64_t> time_stamp = {};

  Item apply_to(const Item& old) const {
    return {view_of(key), new_owner.value_or(old.owner), time_stamp.value_or(old.version + 1),
            payload};
  }
};

/// What a timed read takes from a row: both numbers and the payload's last eight bytes. Hashing all
/// of it would cost as much as a fast engine's lookup.
inline std::uint64_t glance_at(const Item& item) {
  std::uint64_t tail = 0;
  std::memcpy(&tail, item.payload.data() + item.payload.size() - sizeof tail, sizeof tail);
  return tail + item.version * owner_count + item.owner;
}

/// What a timed read of many rows, or of many changes, comes to.
struct Glances {
  void add(const Item& item) {
    ++count;
    sum += glance_at(item);
  }
  void add(const Item& before, const Item& after) {
    add(after);
    // Doubled, so that swapped images show.
    sum += 2 * glance_at(before);
  }
  void remove(const Item& item) {
    --count;
    sum -= glance_at(item);
  }
  void add(const Glances& others) {
    count += others.count;
    sum += others.sum;
  }
  bool operator==(const Glances&) const = default;

  std::uint64_t count = 0;
  std::uint64_t sum = 0;
};

}  // namespace wakedb::bench
