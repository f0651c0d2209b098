#pragma once

#include <cstddef>

#include "schema_data.h"

namespace wakedb::loading {

/// How long a chain of distinct types, each a field of the one before, a schema may have. The code
/// that compares schemas follows such chains on the stack.
inline constexpr std::size_t longest_type_chain = 1000;

/// A type from which a longer chain starts, or null.
const ObjectDef* find_too_deep(const SchemaData& data);

/// Whether decoded definitions keep the rules that the loader enforces and that the code which
/// handles rows, keys and JSON relies on.
bool keeps_the_rules(const SchemaData& data);

}  // namespace wakedb::loading
