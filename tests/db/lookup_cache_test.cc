#include "store/lookup_cache.h"

#include <gtest/gtest.h>

#include <array>
#include <string>
#include <thread>
#include <vector>

#include "db/fixture.h"

namespace wakedb::testing {
namespace {

using detail::LookupCache;

/// Laid out as in a page of LMDB.
struct KeyAndValue {
  std::string_view key() const { return std::string_view(bytes).substr(0, 8); }
  std::string_view value() const { return std::string_view(bytes).substr(8); }

  std::string bytes;
};

constexpr std::uint64_t shared_hash = 42;

TEST(LookupCaches, AnswerOnlyForTheSameKeyInTheSameVersion) {
  LookupCache cache(LookupCache::capacity_for(100));
  const KeyAndValue stored{"key one.its value"};
  cache.remember({7, stored.key(), shared_hash}, stored.value());
  EXPECT_EQ(cache.find({7, "key one.", shared_hash}), "its value");
  EXPECT_FALSE(cache.find({8, "key one.", shared_hash}));
  EXPECT_FALSE(cache.find({7, "key two.", shared_hash}));

  cache.remember({7, "key two.", shared_hash}, stored.value());
  EXPECT_FALSE(cache.find({7, "key two.", shared_hash})) << "that key does not lie before it";
}

TEST(LookupCaches, ThreadsThatFightOverABucketNeverGetAnotherVersionsValue) {
  LookupCache cache(LookupCache::capacity_for(1));
  const std::array<KeyAndValue, 3> versions = {{{"same keya"}, {"same keybb"}, {"same keyccc"}}};
  std::vector<std::jthread> threads;
  threads.reserve(versions.size());
  for (std::uint64_t version = 1; version <= versions.size(); ++version) {
    threads.emplace_back([&, version] {
      const KeyAndValue& own = versions.at(version - 1);
      const LookupCache::Question question{version, own.key(), shared_hash};
      for (int round = 0; round < 50'000; ++round) {
        cache.remember(question, own.value());
        ASSERT_EQ(cache.find(question).value_or(own.value()), own.value());
      }
    });
  }
}

using RepeatedGets = DatabaseTest;

TEST_F(RepeatedGets, FollowEachSnapshotAsFoldsReusePages) {
  const auto set_all = [&](std::int64_t value) {
    db.write({}, [&](WriteTxn& txn) {
      for (int i = 0; i < 300; ++i) {
        txn.put(things::counters, {.name = std::to_string(i), .value = value + i});
      }
    });
    db.fold();
  };
  const auto expect_all = [](const Reader& reader, std::int64_t value) {
    for (int i = 0; i < 600; ++i) {
      ASSERT_EQ(counter(reader, std::to_string(i % 300)), value + i % 300);
    }
  };
  for (std::int64_t value = 0; value < 20'000; value += 2000) {
    set_all(value);
    const Snapshot older = db.snapshot();
    expect_all(older, value);
    set_all(value + 1000);
    expect_all(db.snapshot(), value + 1000);
    expect_all(older, value);
  }
}

}  // namespace
}  // namespace wakedb::testing
