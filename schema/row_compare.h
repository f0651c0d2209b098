#pragma once

#include <wakedb/schema.h>

#include <compare>

namespace wakedb::detail {

/// Compares the tables or structs in two slots by value, in the fields that `object` defines. The
/// order is consistent, but means nothing more.
std::strong_ordering compare_objects(const ObjectDef& object, const char* left, const char* right);

}  // namespace wakedb::detail
