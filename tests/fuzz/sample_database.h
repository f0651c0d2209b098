#pragma once

#include <wakedb/database.h>

#include "support/files.h"
#include "support/manual_clock.h"

namespace wakedb::fuzz {

/// A database of the sample schema, with the transactions of tests/data/fuzz/history.jsonl
/// committed a second apart.
class SampleDatabase {
 public:
  SampleDatabase();

  const Database& operator*() const { return database_; }
  const Database* operator->() const { return &database_; }

 private:
  testing::TempDirectory directory_;
  testing::ManualClock clock_;
  Database database_;
};

}  // namespace wakedb::fuzz
