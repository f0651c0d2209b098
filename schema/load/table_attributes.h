#pragma once

#include <wakedb/schema.h>

#include <map>
#include <string>

#include "load/schema_outline.h"

namespace wakedb::loading {

/// wakedb's attributes on one declaration. One that takes no value maps to "".
using Attributes = std::map<std::string, std::string, std::less<>>;

/// Refuses attributes that lack the one they depend on, or that exclude each other.
void check_table_attributes(const Attributes& attributes, const Place& place);

/// What "renamed_from" lists, sorted, for the table or field that is now called `name`.
std::vector<std::string> former_names(std::string_view name, const Attributes& attributes,
                                      const Place& place);

/// The table that `object` is stored as. SchemaData::link() completes it.
TableDef define_table(const ObjectDef& object, const Attributes& attributes, const Place& place);

}  // namespace wakedb::loading
