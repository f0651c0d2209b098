#pragma once

#include <functional>
#include <string_view>

#include "os/directory.h"
#include "store/store_view.h"

// A trim removes the records that brought in the schemas, and no row can be read without them. So
// a trimmed database keeps a second copy of them outside the tables' file, which only a rebuild
// reads.
namespace wakedb::detail {

/// Brings that copy up to date with `view`, which must be durable, if it has been trimmed. Only one
/// caller at a time may do so.
void keep_spare_schemas(const Location& location, const StoreView& view);

/// Visits each record of the copy that is sound.
void read_spare_schemas(const Location& location,
                        const std::function<void(std::string_view record)>& visit);

}  // namespace wakedb::detail
