#pragma once

#include <wakedb/clock.h>
#include <wakedb/reconciler.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace wakedb::detail {

/// The keys that need work. Each is in exactly one place, so no two workers ever have the same one:
///
///   add -> ready -> take -> running -> succeed -> gone, or ready if it was added while running
///            ^                 |
///            +--- delayed <-- fail
///
/// It holds no lock and reads no clock.
class WorkQueue {
 public:
  explicit WorkQueue(Backoff backoff) : backoff_(backoff) {}

  /// Notes that `revision` affected the key. Revisions may not go back from call to call.
  void add(std::string key, Revision revision);

  /// The key that has been ready the longest, or null. It lives until succeed() or fail(), one of
  /// which must follow.
  const std::string* take(Instant now);
  void succeed(const std::string& key);
  KeyFailure fail(const std::string& key, std::string reason, Instant now);

  bool has_ready() const { return !ready_.empty(); }
  /// When the first delayed key is due.
  std::optional<Instant> next_retry() const;
  /// No key has work left from `revision` or before.
  bool done_through(Revision revision) const;
  std::vector<KeyFailure> failures() const;

 private:
  struct Work {
    /// The first revision that no success has covered.
    Revision since = 0;
    bool running = false;
    /// The first revision to name it while it was running, which that attempt may not have seen.
    std::optional<Revision> missed = {};
    std::uint64_t failures = 0;
    std::string reason = {};
  };
  using Entry = std::pair<const std::string, Work>;

  void release(Revision since);

  Backoff backoff_;
  std::unordered_map<std::string, Work> keys_;
  std::deque<Entry*> ready_;
  std::multimap<Instant, Entry*> delayed_;
  std::map<Revision, std::size_t> keys_since_;  // How many keys have each value of Work::since.
};

}  // namespace wakedb::detail
