#pragma once

#include <flatbuffers/idl.h>

#include "load/schema_outline.h"
#include "load/schema_source.h"

namespace wakedb::loading {

/// Runs FlatBuffers' parser over wakedb's attributes and then a schema's files. Afterwards the
/// `file` of each definition also has its line. Throws ErrorCode::invalid_schema.
void parse_source(flatbuffers::Parser& parser, const Source& source);

/// The parser cannot tell a string's default of "0" from none, so every one is given this prefix.
inline constexpr char default_text_mark = '=';

inline Place place_of(const flatbuffers::StructDef& object) {
  return {object.file, (object.fixed ? "struct " : "table ") + object.name};
}

inline Place place_of(const flatbuffers::StructDef& object, const flatbuffers::FieldDef& field) {
  return {field.file, place_of(object).declaration, field.name};
}

inline Place place_of(const flatbuffers::EnumDef& parsed) {
  return {parsed.file, (parsed.is_union ? "union " : "enum ") + parsed.name};
}

}  // namespace wakedb::loading
