#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <random>
#include <utility>
#include <vector>

#include "firewall/provider.h"

namespace wakedb::firewall {

/// Targets in memory. It records its calls, and fails or hangs on request.
class FakeProvider : public Provider {
 public:
  struct Call {
    std::string target;
    PortChange change = {};  ///< Empty for a listing.
  };

  Listing list(const std::string& target, std::stop_token stop) override {
    std::unique_lock lock(mutex_);
    calls_.push_back({target});
    std::condition_variable_any().wait(lock, stop, [&] { return target != hanging_; });
    if (fails(target)) throw std::runtime_error("the cloud is busy");
    if (!targets_.contains(target)) throw UnknownTarget();
    return {.open = targets_[target]};
  }

  void apply(const std::string& target, const PortChange& change, const PortSet& /*wanted*/,
             std::stop_token /*stop*/) override {
    const std::scoped_lock lock(mutex_);
    calls_.push_back({target, change});
    PortSet& open = targets_.at(target);
    // A failure comes before the change, half way through it, or after it.
    const bool failing = fails(target);
    const auto halves = failing ? random_() % 3 : 2;
    if (halves >= 1) std::erase_if(open, [&](Port port) { return change.close.contains(port); });
    if (halves == 2) open.insert(change.open.begin(), change.open.end());
    if (failing) throw std::runtime_error("the cloud is busy");
  }

  void set(const std::string& target, PortSet ports) {
    const std::scoped_lock lock(mutex_);
    targets_[target] = std::move(ports);
  }
  std::string open(const std::string& target) {
    const std::scoped_lock lock(mutex_);
    return describe(targets_.at(target));
  }
  std::vector<Call> take_calls() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(calls_, {});
  }

  // Call these before the provider is in use.
  void fail_a_third(std::uint64_t seed) {
    flaky_ = true;
    random_.seed(seed);
  }
  void always_fail(std::string target) { failing_ = std::move(target); }
  void hang(std::string target) { hanging_ = std::move(target); }

 private:
  bool fails(const std::string& target) {
    return target == failing_ || target == hanging_ || (flaky_ && random_() % 3 == 0);
  }

  std::mutex mutex_;
  std::map<std::string, PortSet> targets_;
  std::vector<Call> calls_;
  std::mt19937_64 random_;
  bool flaky_ = false;
  std::string failing_;
  std::string hanging_;
};

}  // namespace wakedb::firewall
