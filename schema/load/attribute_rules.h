#pragma once

#include <flatbuffers/idl.h>

#include <string>
#include <string_view>

#include "load/table_attributes.h"

namespace wakedb::loading {

/// Where an attribute stands. These are bits, so that a rule can name several.
enum Site : unsigned {
  on_table = 1,
  on_struct = 2,
  on_enum = 4,
  on_union = 8,
  on_table_field = 16,
  on_struct_field = 32,
};

/// wakedb's attributes on a declaration. It refuses one that is misplaced or has the wrong value.
Attributes attributes_of(const flatbuffers::Definition& definition, Site site, const Place& place);

/// For a declaration that the database uses: refuses those of FlatBuffers' own attributes that
/// wakedb does not support, or that have no effect where they stand.
void check_built_in_attributes(const flatbuffers::Definition& definition, Site site,
                               const Place& place);

/// The end of a message about an attribute that is not known.
std::string nearest_attribute_hint(std::string_view name);

}  // namespace wakedb::loading
