#pragma once

#include <wakedb/schema.h>

#include <string>

namespace wakedb::generator {

/// The text of the typed header for a schema that was loaded or parsed.
std::string header_text(const Schema& schema);

}  // namespace wakedb::generator
