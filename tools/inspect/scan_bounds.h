#pragma once

#include <wakedb/scan.h>

#include <string>
#include <vector>

#include "program/arguments.h"

namespace wakedb::inspect {

/// Applies the parameters eq, from, to and prefix, whose names begin with `dashes`. `fields` are
/// those that order the scan.
Scan narrow(Scan scan, const std::vector<FieldPath>& fields, const program::Arguments& arguments,
            const std::string& dashes);

}  // namespace wakedb::inspect
