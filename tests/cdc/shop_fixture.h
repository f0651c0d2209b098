#pragma once

#include <wakedb/reconciler.h>

#include <mutex>
#include <set>

#include "cdc/shop.h"
#include "cdc/tracker_fixture.h"

namespace wakedb::testing {

/// The keys that a reconciler was called for. Any thread may use it.
class CalledKeys {
 public:
  using Keys = std::set<std::string>;

  std::function<Outcome(const std::string&)> function() {
    return [this](const std::string& key) {
      const std::lock_guard lock(mutex_);
      keys_.insert(key);
      return Outcome::done();
    };
  }
  Keys take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(keys_, {});
  }

 private:
  std::mutex mutex_;
  Keys keys_;
};

class ShopTest : public ::testing::Test, protected TempDirectory, protected Shop {
 protected:
  ShopTest() : Shop(*this / "db") {}

  /// The keys of all the events that are there, each acknowledged.
  static Lines acknowledge_all(Consumer& consumer) {
    Lines keys;
    while (const auto batch = consumer.next(Wait::none())) {
      for (const Event& event : *batch) keys.emplace_back(event.key());
      consumer.acknowledge();
    }
    consumer.flush();
    return keys;
  }
};

}  // namespace wakedb::testing
