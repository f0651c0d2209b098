#pragma once

#include <wakedb/row.h>

#include <string_view>

namespace wakedb::cli {

/// The row `given`, which was read from the JSON `object`, with each secret of `stored` that the
/// object does not mention. A secret given as null stays cleared, and one goes with a nested table
/// that is removed.
///
/// Elements of a vector have no identity. So if the vector mentions no secret and differs from a
/// stored one that has some, this throws ErrorCode::invalid_argument.
RowBuffer with_kept_secrets(std::string_view object, const Row& given, const Row& stored);

}  // namespace wakedb::cli
