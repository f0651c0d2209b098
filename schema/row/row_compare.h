#pragma once

#include <wakedb/schema.h>

#include <compare>

#include "row/row_layout.h"

namespace wakedb::detail {

/// Whether a `required` field is absent, or holds what a generated record then has for it: empty
/// text, an empty vector, or a table or struct of defaults. A later schema may have dropped
/// `required`, and a program with this one cannot tell the two apart. `slot` may be null.
bool is_blank(const FieldDef& field, const char* slot);

/// Compares one field of two tables or structs, as compare_objects() does.
std::strong_ordering compare_fields(const FieldDef& field, const ObjectView& left,
                                    const ObjectView& right);

/// Compares the tables or structs in two slots by value, in the fields that `object` defines. The
/// order is consistent, but means nothing more. All that is_blank() is equal.
std::strong_ordering compare_objects(const ObjectDef& object, const char* left, const char* right);

}  // namespace wakedb::detail
