#include "trial.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "support/files.h"

namespace wakedb::bench {
namespace {

enum class Fault { none, lost_row, stale_index, lost_change, wrong_before_image, stale_get };

/// An engine in memory that makes one kind of mistake.
template <Fault Mistake>
class FaultyEngine final : public Engine {
 public:
  explicit FaultyEngine(const std::string& /*directory*/) {}

  void insert(std::span<const Item> items) override {
    for (const Item& item : items) {
      loaded_[item.key] = rows_[item.key] = item;
      changes_.add_change(std::nullopt, item);
    }
  }

  void update(std::span<const Update> updates) override {
    for (const Update& update : updates) {
      Item& row = rows_.at(view_of(update.key));
      const Item before = row;
      row = update.apply_to(before);
      row.key = before.key;
      if (Mistake == Fault::lost_change && &update == &updates.back()) continue;
      changes_.add_change(Mistake == Fault::wrong_before_image ? row : before, row);
    }
  }

  std::uint64_t get(std::span<const ItemKey> keys) override {
    const auto& rows = Mistake == Fault::stale_get ? loaded_ : rows_;
    std::uint64_t sum = 0;
    for (const ItemKey& key : keys) sum += glance_at(rows.at(view_of(key)));
    return sum;
  }

  void settle() override {}

  Contents contents() override {
    if (Mistake == Fault::lost_row) rows_.erase(rows_.begin());
    Contents contents = changes_;
    for (const auto& [key, row] : rows_) {
      contents.add_row(row);
      contents.add_index_entry((Mistake == Fault::stale_index ? loaded_.at(key) : row).owner, key);
    }
    return contents;
  }

 private:
  std::map<std::string_view, Item> loaded_;
  std::map<std::string_view, Item> rows_;
  Contents changes_;
};

template <Fault Mistake>
std::string complaint_about() {
  const testing::TempDirectory directory;
  Trial trial({"faulty", "", create_engine<FaultyEngine<Mistake>>},
              {.rows = 1000, .directory = directory.path()});
  trial.write(trial.model().plan_updates(100, 100), 100);
  try {
    trial.warm_up();
    trial.check();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

TEST(Trial, CatchesEachMistakeOfAnEngine) {
  EXPECT_EQ(complaint_about<Fault::none>(), "");
  EXPECT_EQ(complaint_about<Fault::lost_row>(), "found 999 rows, expected 1000");
  EXPECT_EQ(complaint_about<Fault::stale_index>(), "the index entries differ from those written");
  EXPECT_EQ(complaint_about<Fault::lost_change>(), "found 1099 changes, expected 1100");
  EXPECT_EQ(complaint_about<Fault::wrong_before_image>(), "the changes differ from those written");
  EXPECT_EQ(complaint_about<Fault::stale_get>(), "a get returned a wrong row");
}

TEST(Model, TransactionsHoldDistinctRowsAndAQuarterChangeOwner) {
  Model model({.rows = 1000, .distribution = Distribution::zipfian});
  const auto updates = model.plan_updates(2000, 100);
  ASSERT_EQ(updates.size(), 2000U);
  for_each_batch(updates, 100, [](std::span<const Update> transaction) {
    std::set<ItemKey> keys;
    int new_owners = 0;
    for (const Update& update : transaction) {
      keys.insert(update.key);
      if (update.new_owner) ++new_owners;
    }
    EXPECT_EQ(keys.size(), 100U);
    EXPECT_EQ(new_owners, 25);
  });
}

double share_of_first_ten_rows(Distribution distribution) {
  constexpr int draws = 50'000;
  Model model({.rows = 1000, .distribution = distribution});
  double hits = 0;
  for (int draw = 0; draw < draws; ++draw) {
    if (model.pick_row() < 10) ++hits;
  }
  return hits / draws;
}

TEST(Model, RowsAreDrawnByTheChosenDistribution) {
  EXPECT_NEAR(share_of_first_ten_rows(Distribution::uniform), 0.01, 0.003);
  // The sum of rank^-0.99 is 2.956 over ten ranks, and 7.729 over a thousand.
  EXPECT_NEAR(share_of_first_ten_rows(Distribution::zipfian), 2.956 / 7.729, 0.01);
}

}  // namespace
}  // namespace wakedb::bench
