#pragma once

#include <wakedb/error.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "os/bytes.h"
#include "os/hash.h"

// The store is one ordered map, which holds rows, index entries and the engine's own state. A key
// is a 2-byte space and then that space's encoding, padded with zeros to a multiple of 8 bytes so
// that LMDB keeps values aligned. No key is a prefix of another, so padding never changes the
// order.
namespace wakedb::detail {

using Space = std::uint16_t;

namespace spaces {
inline constexpr Space format = 0;     ///< The FileHeader of the tables' file, and its reach.
inline constexpr Space head = 1;       ///< The Head.
inline constexpr Space schemas = 2;    ///< Revision to the record that brought in a schema.
inline constexpr Space marks = 3;      ///< Revision to its place, for one record in each block.
inline constexpr Space consumers = 4;  ///< Name to Position.
inline constexpr Space notes = 5;      ///< Consumer and key to its note.
inline constexpr Space settings = 6;   ///< Name to a setting of this copy of the database.
inline constexpr Space shared = 7;     ///< The name of each consumer whose state records carry.
inline constexpr Space unshared = 8;  ///< Each key of such a state that the next record must carry.
/// Bookkeeping has the spaces from `consumers` up to this.
inline constexpr Space after_bookkeeping = 14;
inline constexpr Space erasures = 14;  ///< Revision to the rows that its record erases.
inline constexpr Space leaps = 15;     ///< Revision to the ClockLeap just before it.
/// A table maps primary key to row. An index has the keys `fields, primary key`, with no value.
inline constexpr Space first_table = 16;

/// Where a table keeps the last change of each key that was deleted.
constexpr Space tombstones_of(Space table) { return table | 0x8000U; }
}  // namespace spaces

/// The bookkeeping that holds the last trim is kept under this name in spaces::settings.
inline constexpr std::string_view last_trim_setting = "trim";
inline constexpr std::string_view retention_setting = "retention";
inline constexpr std::string_view clock_setting = "clock";
inline constexpr std::string_view expired_setting = "expired";
inline constexpr std::string_view scrubbed_setting = "scrubbed";
/// A random id, which a rebuild renews without a frame when it may have changed rows.
inline constexpr std::string_view salvage_setting = "salvage";

/// Makes `key` the start of a key in `space`.
inline void begin_key(std::string& key, Space space) {
  key.clear();
  key.push_back(static_cast<char>(space >> 8U));
  key.push_back(static_cast<char>(space & 0xffU));
}

inline std::string_view finish_key(std::string& key) {
  key.append(padded(key.size()) - key.size(), '\0');
  return key;
}

inline Space space_of(std::string_view key) {
  return static_cast<Space>(static_cast<std::uint8_t>(key[0]) << 8U |
                            static_cast<std::uint8_t>(key[1]));
}

/// What follows the space, with its padding.
inline std::string_view body_of(std::string_view key) { return key.substr(sizeof(Space)); }

std::string make_key(Space space, std::string_view body = {});
std::string revision_key(Space space, Revision revision);
Revision revision_in(std::string_view key);

/// Orders two padded keys bytewise, a word at a time.
inline int compare_keys(std::string_view left, std::string_view right) {
  const std::size_t shared = std::min(left.size(), right.size());
  for (std::size_t at = 0; at < shared; at += 8) {
    std::uint64_t left_word = 0;
    std::uint64_t right_word = 0;
    std::memcpy(&left_word, left.data() + at, 8);
    std::memcpy(&right_word, right.data() + at, 8);
    if (left_word != right_word) {
      return __builtin_bswap64(left_word) < __builtin_bswap64(right_word) ? -1 : 1;
    }
  }
  return left.size() < right.size() ? -1 : static_cast<int>(left.size() > right.size());
}

/// The keys from `low` up to but not including `high`. Both are padded.
struct KeyRange {
  /// Every key in `space` whose body begins with `prefix`.
  static KeyRange starting_with(Space space, std::string_view prefix = {});
  static KeyRange everything();

  bool contains(std::string_view key) const {
    return compare_keys(key, low) >= 0 && compare_keys(key, high) < 0;
  }

  std::string low;
  std::string high;
};

enum class Direction { forward, backward };

/// What a key maps to. It views the log, the tables' file or a transaction's memory.
struct Entry {
  std::string_view data = {};
  /// For a row or a tombstone: its revisions, and which change of `modified` made it. Otherwise 0.
  Revision created = 0;
  Revision modified = 0;
  std::uint32_t ordinal = 0;
};

}  // namespace wakedb::detail
