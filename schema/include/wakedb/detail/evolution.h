#pragma once

#include <wakedb/schema.h>

#include <string>
#include <string_view>

/// How a database keeps its schemas, and lets programs with different ones share its rows.
namespace wakedb::detail {

/// The self-contained form that a database stores, and its inverse, which throws
/// ErrorCode::damaged or unsupported_format.
std::string serialize_schema(const Schema& schema);
Schema deserialize_schema(std::string_view bytes);

/// `schema`, with each field that `later` marks `secret` marked so too, and no longer used as an
/// event's key, namespace or filter key. Tables and indexes keep their ordinals, and text() stays
/// as it was. If there is nothing to mark, the result has the same data_of().
Schema with_secrets_of(const Schema& schema, const Schema& later);

}  // namespace wakedb::detail
