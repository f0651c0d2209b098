#include "trial.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "support/files.h"

namespace wakedb::bench {
namespace {

enum class Fault {
  none,
  lost_row,
  stale_index,
  lost_change,
  wrong_before_image,
  stale_get,
  stale_scan
};

/// An engine in memory that makes one kind of mistake. It opens with the model's rows.
template <Fault Mistake>
class FaultyEngine final : public Engine {
 public:
  FaultyEngine(const std::string& /*directory*/, Commits /*commits*/) { insert(model_.items()); }

  std::unique_ptr<Engine> connect() override { return nullptr; }

  void insert(std::span<const Item> items) override {
    for (const Item& item : items) loaded_[item.key] = rows_[item.key] = item;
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

  Glances scan() override {
    Glances rows;
    for (const auto& [key, row] : Mistake == Fault::stale_scan ? loaded_ : rows_) rows.add(row);
    return rows;
  }

  Glances index_scan(std::span<const std::uint64_t>) override { return {}; }
  std::uint64_t log_end() override { return 0; }
  Glances replay(std::uint64_t) override { return {}; }
  void settle() override {}

  Contents contents(std::uint64_t) override {
    if (Mistake == Fault::lost_row) rows_.erase(rows_.begin());
    Contents contents = changes_;
    for (const auto& [key, row] : rows_) {
      contents.add_row(row);
      contents.add_index_entry((Mistake == Fault::stale_index ? loaded_.at(key) : row).owner, key);
    }
    return contents;
  }

 private:
  Model model_{Settings{.rows = 1000}};
  std::map<std::string_view, Item> loaded_;
  std::map<std::string_view, Item> rows_;
  Contents changes_;
};

template <Fault Mistake>
std::string complaint_about() {
  const testing::TempDirectory directory;
  const Workspace workspace(directory.path());
  Trial trial({"faulty", "", open_engine<FaultyEngine<Mistake>>}, {.rows = 1000}, workspace,
              Stage::loaded);
  trial.open();
  trial.write(trial.model().plan_updates(100, 100), 100);
  try {
    Lookups all;
    for (std::size_t row = 0; row < 1000; ++row) all.add(trial.model(), row);
    trial.read(all);
    trial.scan();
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
  EXPECT_EQ(complaint_about<Fault::lost_change>(), "found 99 changes, expected 100");
  EXPECT_EQ(complaint_about<Fault::wrong_before_image>(), "the changes differ from those written");
  EXPECT_EQ(complaint_about<Fault::stale_get>(), "a get returned a wrong row");
  EXPECT_EQ(complaint_about<Fault::stale_scan>(), "a scan returned wrong rows");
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

TEST(Model, StrideKeepsUpdatesOffOtherRows) {
  Model model({.rows = 1000});
  model.plan_updates(2000, 100, 4);
  std::uint64_t updates = 0;
  for (std::size_t row = 0; row < model.rows(); row += 4) updates += model.item(row).version;
  EXPECT_EQ(updates, 2000U);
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
