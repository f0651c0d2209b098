#pragma once

#include <wakedb/database.h>

#include <mutex>

namespace wakedb::serve {

/// Database::stats() counts every row. This keeps each result for a multiple of the time that it
/// took, so that scraping a large database uses only a small share of a core. Any thread may use
/// it.
class StatsCache {
 public:
  Stats get(const Database& database);

 private:
  std::mutex mutex_;
  Stats stats_;
  Instant expiry_ = Instant::min();
};

}  // namespace wakedb::serve
