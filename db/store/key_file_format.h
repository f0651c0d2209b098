#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "os/bytes.h"
#include "os/control.h"
#include "store/keys.h"

// How a key file is laid out. Every part is a multiple of 8 bytes.
//
//   file:    FileHeader  KeyFileHeader  block...  KeyFence...  KeyFilter::Line...
//   block:   record...
//   record:  FiledKey::Start  key  [FiledKey::Details]  place in the log, or the data itself
namespace wakedb::detail {

struct KeyFileHeader {
  /// Of the rest of this, of the fences and of the filter.
  std::uint64_t checksum = 0;
  Place begin = 0;
  Place end = 0;
  std::uint64_t keys = 0;
  std::uint64_t blocks = 0;
  std::uint64_t filter_lines = 0;
};

/// Describes a block, which ends where the next part of the file begins.
struct KeyFence {
  /// The first 8 bytes of its first key, as a number that sorts like them.
  std::uint64_t prefix = 0;
  std::uint64_t offset = 0;
  std::uint64_t hash = 0;
};

static_assert(sizeof(KeyFileHeader) == 48 && sizeof(KeyFence) == 24);

inline std::uint64_t prefix_of(std::string_view key) {
  return __builtin_bswap64(from_bytes<std::uint64_t>(key));
}

inline std::uint64_t checksum_of(const KeyFileHeader& header, std::string_view fences,
                                 std::string_view filter) {
  return hash(filter, hash(fences, hash(bytes_of(header).substr(sizeof header.checksum))));
}

/// Views a record, in a block that has passed its checksum.
class FiledKey {
 public:
  enum Flag : std::uint32_t { erased = 1, has_details = 2, in_log = 4 };

  struct Start {
    /// The key's length is a multiple of 8, which leaves the low bits to the flags.
    std::uint32_t key_bytes_and_flags = 0;
    std::uint32_t data_bytes = 0;
  };

  struct Details {
    Revision created = 0;
    Revision modified = 0;
    std::uint32_t ordinal = 0;
    /// Of data that is in the log.
    std::uint32_t data_hash = 0;
  };

  explicit FiledKey(const char* record) : record_(record) {
    std::memcpy(&start_, record, sizeof start_);
  }

  bool is(Flag flag) const { return (start_.key_bytes_and_flags & flag) != 0; }
  std::string_view key() const {
    return {record_ + sizeof start_, start_.key_bytes_and_flags & ~7U};
  }
  Details details() const {
    return is(has_details) ? from_bytes<Details>({key().end(), sizeof(Details)}) : Details();
  }
  std::uint32_t data_bytes() const { return start_.data_bytes; }
  /// The data, or its place.
  std::string_view tail() const {
    return {key().end() + (is(has_details) ? sizeof(Details) : 0),
            is(in_log) ? sizeof(Place) : start_.data_bytes};
  }
  std::string_view bytes() const { return {record_, tail().data() + padded(tail().size())}; }

 private:
  const char* record_;
  Start start_;
};

}  // namespace wakedb::detail
