#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "store/keys.h"

// How a key and its Entry are laid out in LMDB, which has short keys and no checksums.
//
//   value:  checksum (4)  size (4)  [created (8)  modified (8)  ordinal (4)  key hash (4)]
//            data  [key]
//
// The top bit of `size` says that the revisions are there. The data is padded to 8 bytes. A key too
// long for LMDB is stored under its first bytes and a hash, and follows the data in full.
namespace wakedb::detail {

/// A longer key shares this much with its stored form, and is ordered by LMDB only that far.
inline constexpr std::size_t max_short_key_bytes = 488;

inline bool is_long_key(std::string_view key) { return key.size() > max_short_key_bytes; }

/// The key that LMDB sees. It views `key` or `storage`.
std::string_view stored_key(std::string_view key, std::uint64_t database_id, std::string& storage);

std::size_t stored_value_bytes(std::string_view key, const Entry& entry);
void write_stored_value(std::string_view key, const Entry& entry, char* out);

struct KeyedEntry {
  std::string_view key;
  Entry entry;
};

/// The inverse of the above. Empty if the bytes fail their checksum, or if a long key is not stored
/// under its own first bytes and hash.
std::optional<KeyedEntry> read_stored(std::string_view key, std::string_view value,
                                      std::uint64_t database_id);
/// The same in place, which spares a scan the copy of each entry. False leaves `found` as it was.
bool read_stored(std::string_view key, std::string_view value, std::uint64_t database_id,
                 KeyedEntry& found);

/// For a message. It does not show the key, as an index's may hold a secret. verify() names the
/// row.
inline constexpr std::string_view checksum_fault = "a stored value fails its checksum";

/// Where a row would be in a value that fails its checksum. The result may be any bytes at all.
std::string_view unchecked_row_in(std::string_view value);

/// Checks the key of an entry in LMDB without reading all of a row, which may be large.
bool key_is_intact(std::string_view key, std::string_view value, std::uint64_t database_id);

}  // namespace wakedb::detail
