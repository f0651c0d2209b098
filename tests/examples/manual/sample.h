#pragma once

#include <wakedb/database.h>

#include <string>

namespace wakedb::testing {

/// Creates and opens the database that the manual's examples work on. It has a transaction at 10:00
/// on each of Monday 3, Tuesday 4 and Wednesday 5 March 2025.
Database create_sample(const std::string& path);

}  // namespace wakedb::testing
