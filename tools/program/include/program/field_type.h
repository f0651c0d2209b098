#pragma once

#include <wakedb/schema.h>

#include <string_view>

namespace wakedb::program {

/// The member of a union that the JSON of its type field stands for. Null if there is none.
const FieldDef* member_named(const FieldDef& choice, std::string_view type_json);

/// The table or struct that a field's value, or each of its elements, is within a JSON object. Null
/// if it is neither.
const ObjectDef* type_within(std::string_view object, const FieldDef& field);

}  // namespace wakedb::program
