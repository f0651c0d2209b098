#pragma once

#include <wakedb/database.h>

#include <string>

#include "progress_line.h"

namespace wakedb::cli {

/// SHA-256, in hexadecimal, over the records that follow `after` up to `to`, which must exist. Each
/// is preceded by its length, as 8 bytes, little-endian. After 0 it begins with the record of
/// revision 0, so that it covers the first schema too. Throws ErrorCode::trimmed below the floor.
std::string digest_of(const Database& database, Revision after, Revision to,
                      ProgressLine& progress);

}  // namespace wakedb::cli
