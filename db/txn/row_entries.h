#pragma once

#include <wakedb/detail/key_codec.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "store/versioned_map.h"
#include "txn/catalog.h"

namespace wakedb::detail {

/// The key of a row in the store. It views `key`.
std::string_view row_key(const StoredTable& table, const KeyRef& wanted, std::string& key);

/// The key of an index entry. It views `key`.
std::string_view index_key(Space index, std::string_view fields, std::string_view primary_key,
                           std::string& key);

/// The key under which the row with this key leaves its tombstone.
std::string tombstone_key(std::string_view key);

/// What the last delete of the row with this key left.
std::optional<Entry> tombstone_of(const StoreView& view, std::string_view key);

/// The entry of the row with this key or, if there is none, its tombstone.
std::optional<Entry> last_change_of(const StoreView& view, std::string_view key);

inline Row row_of(const StoredTable& table, const Entry& entry) {
  return {table.definition, entry.data, entry.created, entry.modified};
}

/// Turns a row's change into the store's entries: the row or its tombstone, and its indexes.
/// Reusing one avoids allocation.
class RowEntries {
 public:
  /// `before` is empty for an insert, and `after.data` for a delete.
  void write(VersionedMap& map, std::uint64_t stamp, const StoredTable& table,
             std::string_view before, const Entry& after);

 private:
  std::string primary_key_;
  std::string key_;
  IndexEntries old_entries_;
  IndexEntries new_entries_;
};

}  // namespace wakedb::detail
