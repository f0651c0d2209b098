#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace wakedb {

/// Numbers a database's transactions. Revision 0 creates it, and each later one is one higher.
using Revision = std::uint64_t;

enum class ErrorCode {
  invalid_argument,    ///< A bad row, key or JSON text, or an unknown table, field or type.
  invalid_schema,      ///< A mistake in a schema file.
  schema_mismatch,     ///< A schema that does not fit the database's.
  not_found,           ///< Something that the call needs does not exist.
  already_exists,      ///< An insert met a row, or a creation met a database.
  conflict,            ///< A compare-and-set failed, or the caller's index went back.
  unique_violation,    ///< Two rows would share a value of a unique index.
  limit_exceeded,      ///< See limits.h.
  not_a_database,      ///< The path holds no database.
  unsupported_format,  ///< A newer wakedb wrote the files.
  read_only,           ///< A write through a handle that cannot write.
  busy,                ///< Another handle rules this out for now.
  timed_out,
  misuse,           ///< A nested write, or use after fork or close.
  io,               ///< A system call failed. Nothing was committed.
  no_space,         ///< The disk or the map is full. Nothing was committed.
  outcome_unknown,  ///< A sync failed: the commit may or may not turn out to be there.
  damaged,          ///< Stored data fails its checks.
  trimmed,          ///< The position lies below the floor of the log.
  other_history,    ///< The position does not come from this database's history.
  fatal_outcome,    ///< A reconciler ended because its function returned Outcome::fatal().
};

/// The enumerator's name.
std::string_view to_string(ErrorCode code);

/// Every failure that wakedb reports. The message names the table, field, revision or limit.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message, std::optional<Revision> floor = std::nullopt)
      : std::runtime_error(message), code_(code), floor_(floor) {}

  ErrorCode code() const noexcept { return code_; }

  /// With ErrorCode::trimmed, the lowest revision that can still be read.
  std::optional<Revision> floor() const noexcept { return floor_; }

 private:
  ErrorCode code_;
  std::optional<Revision> floor_;
};

}  // namespace wakedb
