#include <pthread.h>
#include <wakedb/consumer.h>
#include <wakedb/reconciler.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "cdc/tracker_fixture.h"

namespace wakedb::testing {
namespace {

using Signals = TrackerTest;

int threads_that_would_take(int signal) {
  constexpr std::string_view label = "SigBlk:";
  int count = 0;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(thread.path() / "status");
    for (std::string line; std::getline(status, line);) {
      if (!line.starts_with(label)) continue;
      const auto blocked = std::stoull(line.substr(label.size()), nullptr, 16);
      if ((blocked >> (signal - 1)) % 2 == 0) ++count;
    }
  }
  return count;
}

bool is_blocked(int signal) {
  sigset_t blocked;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return ::sigismember(&blocked, signal) == 1;
}

TEST_F(Signals, AConsumerLeavesThemToTheProgramsOwnThreads) {
  const Revision revision = add_person("ana");
  const int before = threads_that_would_take(SIGUSR1);
  ASSERT_GE(before, 1);
  Consumer consumer = Consumer::open(db, {.name = "reader"}).value();
  ASSERT_TRUE(consumer.next());
  consumer.acknowledge();
  // A thread has all signals blocked until it runs, which this shows that it has.
  ASSERT_TRUE(wait_for_consumer(db, "reader", revision, patience));
  EXPECT_LE(threads_that_would_take(SIGUSR1), before);
}

TEST_F(Signals, AReconcilersFunctionsHaveTheMaskOfItsCreator) {
  add_person("ana");
  ASSERT_FALSE(is_blocked(SIGUSR1));
  std::atomic<int> unblocked_calls = 0;
  const auto keys = [&](const Event& event) {
    if (!is_blocked(SIGUSR1)) ++unblocked_calls;
    return ReconcilerOptions::Keys{std::string(event.key())};
  };
  const auto reconcile = [&](const Attempt&) {
    if (!is_blocked(SIGUSR1)) ++unblocked_calls;
    return Outcome::done();
  };
  const Reconciler reconciler(db, {.name = "agent", .keys = keys, .reconcile = reconcile});
  ASSERT_TRUE(reconciler.wait_settled(patience));
  EXPECT_EQ(unblocked_calls, 2);
}

}  // namespace
}  // namespace wakedb::testing
