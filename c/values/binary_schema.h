#pragma once

#include <wakedb/schema.h>

#include <string>

namespace wakedb::c {

/// The table and every type within it, in FlatBuffers' reflection format. It is made from the
/// definitions and not from the text, which may lack a dropped table or a later `secret` mark.
std::string binary_schema_of(const TableDef& table);

}  // namespace wakedb::c
