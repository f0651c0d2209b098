#pragma once

#include <wakedb/reconciler.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "cdc/watched_fixture.h"

namespace wakedb::testing {

/// Its reconciler keeps `world` equal to the table of people, unless told to answer otherwise.
class Converging : public WatchedTest {
 protected:
  using Names = std::set<std::string>;

  Converging() {
    options.reconcile = [this](const std::string& key) {
      const Snapshot snapshot = db.snapshot();
      const std::lock_guard lock(mutex_);
      calls_.push_back(key);
      if (const auto answer = answers_.find(key); answer != answers_.end()) return answer->second;
      world.erase(key);
      if (snapshot.get(tracker::people, key)) world.insert(key);
      return Outcome::done();
    };
  }

  void list_the_world() {
    options.existing = [this] {
      if (listing_fails) throw std::runtime_error("no route");
      const std::lock_guard lock(mutex_);
      return Lines(world.begin(), world.end());
    };
  }

  void answer(const std::string& key, const std::optional<Outcome>& outcome) {
    const std::lock_guard lock(mutex_);
    answers_.erase(key);
    if (outcome) answers_.emplace(key, *outcome);
  }

  /// Lets time pass, and returns the calls since it was last asked, sorted.
  Lines calls(const Reconciler& reconciler, Duration after = {}) {
    clock.advance(after);
    EXPECT_TRUE(reconciler.wait_attempted());
    const std::lock_guard lock(mutex_);
    std::ranges::sort(calls_);
    return std::exchange(calls_, {});
  }

  Lines calls_of_one_run() { return calls(Reconciler(db, options)); }

  bool reconciled(const Reconciler& reconciler, Revision revision) const {
    const bool here = reconciler.wait_reconciled(revision, Wait::none());
    EXPECT_EQ(wait_for_consumer(db, "mirror", revision, Wait::none()), here);
    return here;
  }

  const Outcome down = Outcome::retry("down");
  ReconcilerOptions options{.name = "mirror",
                            .topics = {"Person"},
                            .backoff = {.first = std::chrono::seconds(1), .jitter = 0}};
  Names world;
  std::atomic<bool> listing_fails = false;

 private:
  std::mutex mutex_;
  Lines calls_;
  std::map<std::string, Outcome> answers_;
};

}  // namespace wakedb::testing
