#pragma once

#include <wakedb/schema.h>

#include "commands.h"

namespace wakedb::cli {

inline constexpr Parameter schema_option{.name = "--schema",
                                         .value = "FILE",
                                         .help = "The .fbs file, or - for standard input",
                                         .required = true};

inline constexpr Parameter include_option{
    .name = "-I", .value = "DIR", .help = "Also look here for included files", .repeated = true};

/// Reads the schema that --schema names. Throws Error.
Schema schema_argument(const Arguments& arguments);

}  // namespace wakedb::cli
