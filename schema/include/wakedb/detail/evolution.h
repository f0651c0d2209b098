#pragma once

#include <wakedb/row.h>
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

/// For a row written by a program with an older schema: a row of `stored`'s table with all that
/// `written` says, plus what `stored` holds in the fields that `written`'s table does not know.
/// That holds too in nested tables that both rows have. In a vector of tables, an element keeps the
/// unknown fields of the first stored element, not yet used, that equals it in the known ones.
RowBuffer keep_unknown_fields(const Row& written, const Row& stored);

}  // namespace wakedb::detail
