#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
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

/// The field of `object` that has this name, which is refused if there is none. The search begins
/// at `next`, because names mostly come in the order of the schema.
const FieldDef& field_named(const TableDef& table, const ObjectDef& object, std::string_view name,
                            std::size_t next, const Place& place);

/// Some fields are one value together: a union and its type, or a field and those that it is copied
/// from. This clears the parts that the object replaces without naming them, and refuses parts that
/// contradict each other. `union_types` has the type of each union by its id, and `stored` is the
/// table that the object patches, if any.
void settle_linked_fields(const GivenFields& fields, const ObjectDef& object,
                          std::span<const std::uint64_t> union_types,
                          const std::optional<ObjectView>& stored);

}  // namespace wakedb::detail
