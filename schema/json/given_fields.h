#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "row/refusal.h"
#include "row/row_layout.h"

namespace wakedb::detail {

/// What a JSON object says about one field.
enum class Given : std::uint8_t { nothing, null, value };

struct GivenFields {
  const TableDef& table;
  const Place& place;
  /// By id.
  std::vector<Given>& given;
};

/// Some fields are one value together: a union and its type, or a field and those that it is copied
/// from. This clears the parts that the object replaces without naming them, and refuses parts that
/// contradict each other. `union_types` has the type of each union by its id, and `stored` is the
/// table that the object patches, if any.
void settle_linked_fields(const GivenFields& fields, const ObjectDef& object,
                          std::span<const std::uint64_t> union_types,
                          const std::optional<ObjectView>& stored);

}  // namespace wakedb::detail
