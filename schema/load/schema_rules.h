#pragma once

#include <cstddef>

#include "load/schema_data.h"

namespace wakedb::loading {

/// How long a chain of distinct types, each a field of the one before, a schema may have. The code
/// that compares schemas follows such chains on the stack. Stored schemas are held to it too, so it
/// may never be lowered.
inline constexpr std::size_t longest_type_chain = 1000;

/// A type from which a longer chain starts, or null.
const ObjectDef* find_too_deep(const SchemaData& data);

/// Whether decoded definitions keep the rules that the loader enforces and that the code which
/// handles rows, keys and JSON relies on.
///
/// It runs on every stored schema, so it and all that it calls may only ever be loosened: a
/// stricter rule would make sound databases read as damaged. A new rule belongs in the loader.
bool keeps_the_rules(const SchemaData& data);

}  // namespace wakedb::loading
