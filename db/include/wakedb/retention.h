#pragma once

#include <wakedb/clock.h>
#include <wakedb/error.h>
#include <wakedb/owned_text.h>

#include <cstdint>
#include <optional>

namespace wakedb {

struct TrimOptions {
  /// Pass the consumers that have not read that far. Each then gets ErrorCode::trimmed.
  bool force = false;
  /// Who asked, for the log.
  OwnedText actor = {};
};

struct Trimmed {
  Revision floor = 0;
  /// Disk space is freed a whole file at a time. pack() frees the rest.
  std::uint64_t freed_bytes = 0;
};

/// When the log is trimmed without being asked. By default it never is. The policy is stored in
/// the database, and every handle that is open for writing applies it each second. Sizes are those
/// on the disk, where old log is packed, and are applied whenever that frees a file.
struct RetentionPolicy {
  /// History goes once it is older than this, or more than this much log has followed it; but only
  /// after every named consumer has read it. A leap of the clock adds to the age of history only
  /// once it has lasted for `max_age`, or for its own length if that is shorter.
  std::optional<std::chrono::seconds> max_age = {};
  std::optional<std::uint64_t> max_bytes = {};
  /// Past this much log, history goes even if a consumer still needs it.
  std::optional<std::uint64_t> cap_bytes = {};

  bool operator==(const RetentionPolicy&) const = default;
};

}  // namespace wakedb
