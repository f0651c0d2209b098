#include "store/versioned_map.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <set>
#include <thread>
#include <vector>

#include "support/seed.h"

namespace wakedb::detail {
namespace {

/// Of several lengths, and some alike for longer than sorting looks ahead.
std::string random_key(std::mt19937_64& random) {
  const std::string shared(random() % 4 * 7, 'k');
  return make_key(spaces::first_table, shared + std::to_string(random() % 3000) + '.');
}

std::vector<std::string> keys_at(const VersionedMap& map, std::uint64_t stamp) {
  std::vector<std::string> keys;
  for (const MapNode* node = map.in_order().first_at_or_after({}); node != nullptr;
       node = node->next()) {
    if (node->at(stamp) != nullptr) keys.emplace_back(node->key());
  }
  return keys;
}

TEST(VersionedMaps, KeysAreInOrderHoweverManyWereWrittenBetweenScans) {
  std::mt19937_64 random(testing::seed());
  VersionedMap map;
  std::set<std::string> model;
  for (std::uint64_t stamp = 1; stamp <= 60; ++stamp) {
    for (auto count = random() % (stamp % 3 == 0 ? 400 : 4); count > 0; --count) {
      map.put(*model.insert(random_key(random)).first, stamp, {});
    }
    ASSERT_EQ(keys_at(map, stamp), std::vector(model.begin(), model.end()));
    for (int search = 0; search < 50; ++search) {
      const std::string key = random_key(random);
      const auto next = model.lower_bound(key);
      const auto key_of = [](const MapNode* node) { return node != nullptr ? node->key() : ""; };
      ASSERT_EQ(key_of(map.in_order().first_at_or_after(key)), next != model.end() ? *next : "");
      ASSERT_EQ(key_of(map.in_order().last_before(key)),
                next != model.begin() ? *std::prev(next) : "");
      ASSERT_EQ(map.find(key, hash(key), stamp) != nullptr, model.contains(key));
    }
  }
}

TEST(VersionedMaps, ReadersBesideAWriterSeeEveryKeyUpToTheirStamp) {
  std::mt19937_64 random(testing::seed());
  std::set<std::string> distinct;
  while (distinct.size() < 3000) distinct.insert(random_key(random));
  std::vector<std::string> keys(distinct.begin(), distinct.end());
  std::ranges::shuffle(keys, random);

  VersionedMap map;
  std::atomic<std::size_t> written = 0;
  const auto read = [&] {
    for (std::size_t seen = 0; seen < keys.size();) {
      seen = written;
      const std::vector<std::string> found = keys_at(map, seen);
      ASSERT_EQ(found.size(), seen);
      ASSERT_TRUE(std::ranges::is_sorted(found));
      for (const std::string& key : found) ASSERT_NE(map.find(key, hash(key), seen), nullptr);
    }
  };
  const std::jthread first(read);
  const std::jthread second(read);
  for (const std::string& key : keys) {
    map.put(key, written + 1, {});
    if (++written % 50 == 0) std::this_thread::yield();
  }
}

}  // namespace
}  // namespace wakedb::detail
