#pragma once

#include <wakedb/row.h>

#include <span>
#include <string_view>
#include <vector>

/// Comparing and combining rows field by field, down into their tables, structs and unions.
namespace wakedb::detail {

/// The innermost fields in which two rows of one TableDef differ. A vector, a `json` field and a
/// secret count as one value each, and so does a table or a union's member that only one row has.
std::vector<FieldPath> changed_paths(const Row& before, const Row& after);

/// Whether one path leads into the other, or they are the same. One with no steps is the whole row.
bool overlap(const FieldPath& left, const FieldPath& right);
bool overlaps_any(const FieldPath& path, std::span<const FieldPath> others);

/// What a name such as "limits.cpu" leads to, by present or former names. Members of a union may
/// give several paths. A path cannot lead into a vector.
std::vector<FieldPath> paths_named(const ObjectDef& object, std::string_view name);

/// Throws ErrorCode::invalid_argument, with the nearest name, for a field that no table here has.
[[noreturn]] void refuse_unknown_field(std::string_view name,
                                       std::span<const TableDef* const> tables);

/// A copy of `row` that has what `donor` has at each path. Both must have every table on the way.
RowBuffer with_fields_of(const Row& row, const Row& donor, std::span<const FieldPath> paths);

}  // namespace wakedb::detail
