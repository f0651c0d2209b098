#pragma once

#include <flatbuffers/idl.h>
#include <wakedb/schema.h>

#include <vector>

namespace wakedb::loading {

Kind kind_of(const flatbuffers::Type& type);

/// The fields of a table or struct that the database uses, but for their references to enums,
/// tables and structs. Throws ErrorCode::invalid_schema.
std::vector<FieldDef> define_fields(const flatbuffers::StructDef& object);

}  // namespace wakedb::loading
