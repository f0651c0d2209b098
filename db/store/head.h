#pragma once

#include <wakedb/error.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "os/control.h"

namespace wakedb::detail {

/// The state of the database, apart from its tables, just after one frame of the log. It is stored
/// as it is under one key; so a snapshot finds its own, and the folded one is the checkpoint.
struct Head {
  static constexpr std::string_view key{"\0\1\0\0\0\0\0\0", 8};

  /// Whether it has seen revision 0.
  bool started() const { return record_place != 0; }
  Revision next_revision() const { return started() ? revision + 1 : 0; }
  std::optional<std::uint64_t> last_index() const {
    return has_index != 0 ? std::optional(index) : std::nullopt;
  }

  /// Where the log goes on.
  Place end = 0;

  /// The last record.
  Place record_place = 0;
  Revision revision = 0;
  std::uint64_t chain = 0;
  std::int64_t time_microseconds = 0;
  Revision schema_revision = 0;

  std::uint64_t has_index = 0;
  std::uint64_t index = 0;

  /// The last trim.
  Revision floor = 0;
  Place floor_place = 0;
};

static_assert(sizeof(Head) == 80 && offsetof(Head, end) == 0 && offsetof(Head, record_place) == 8 &&
              offsetof(Head, revision) == 16 && offsetof(Head, chain) == 24 &&
              offsetof(Head, time_microseconds) == 32 && offsetof(Head, schema_revision) == 40 &&
              offsetof(Head, has_index) == 48 && offsetof(Head, index) == 56 &&
              offsetof(Head, floor) == 64 && offsetof(Head, floor_place) == 72);

}  // namespace wakedb::detail
