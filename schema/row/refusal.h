#pragma once

#include <wakedb/error.h>
#include <wakedb/schema.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

/// The errors for bad rows, keys and JSON.
namespace wakedb::detail {

/// Where a walk through a row has got to. Each step lives on the walker's stack and points to the
/// one before, so a path is spelled out only on failure.
struct Place {
  const Place* parent = nullptr;
  const FieldDef* field = nullptr;  ///< Null for the row itself.
  std::optional<std::size_t> element = std::nullopt;

  /// Whether what is found here must be kept out of messages.
  bool secret() const;
};

/// Throws an Error that names the table and the field, such as "ports[2].name".
[[noreturn]] void refuse(const TableDef& table, const Place& place, std::string_view problem,
                         ErrorCode code = ErrorCode::invalid_argument);
[[noreturn]] void refuse(const TableDef& table, const FieldPath& path, std::string_view problem,
                         ErrorCode code = ErrorCode::invalid_argument);

/// Throws ErrorCode::limit_exceeded, as in "the row is over the limit of 16777216 bytes".
[[noreturn]] void refuse_size(const TableDef& table, const Place& place, std::string_view what,
                              std::size_t limit_bytes);
[[noreturn]] void refuse_depth(const TableDef& table, const Place& place);
[[noreturn]] void refuse_missing_key(const TableDef& table, const FieldPath& path);
[[noreturn]] void refuse_missing_required(const TableDef& table, const Place& place);
/// For a key of `given` parts, where the primary key has another number.
[[noreturn]] void refuse_key_parts(const TableDef& table, std::size_t given);

}  // namespace wakedb::detail
