#include <gtest/gtest.h>

#include <filesystem>
#include <iostream>
#include <set>

#include "damage/sample_tables.h"
#include "store/salvage.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using detail::Checkpoint;
using detail::CheckpointCursor;
using detail::CheckpointReader;
using detail::Direction;
using detail::KeyRange;

/// Runs an action, and returns whether it was refused as damaged. Other errors are passed on.
template <typename Action>
bool meets_damage(const Action& action) {
  try {
    action();
    return false;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::damaged) throw;
    return true;
  }
}

void demand(bool holds, const char* fault) {
  if (!holds) throw std::logic_error(fault);
}

/// Every entry that is shown must be the right one, even if the scan fails later.
void check_scan(const CheckpointReader& reader, const TablesModel& model, const KeyRange& range,
                Direction direction) {
  auto low = model.lower_bound(range.low);
  auto high = model.lower_bound(range.high);
  for (CheckpointCursor cursor(reader, range, direction); cursor.valid(); cursor.advance()) {
    demand(low != high, "a scan shows too much");
    const auto& [key, entry] = direction == Direction::forward ? *low++ : *--high;
    demand(cursor.key() == key && entry.is(cursor.entry()), "a scan shows a wrong entry");
  }
  demand(low == high, "a scan ends early");
}

void check_get(const CheckpointReader& reader, const TablesModel& model, const std::string& key) {
  const auto found = reader.find_again(key, detail::hash(key));
  const auto wanted = model.find(key);
  demand(wanted == model.end() ? !found : found && wanted->second.is(*found), "a get is wrong");
}

struct Salvaged {
  std::set<std::string> keys;
  bool lost_any = false;
};

class BitFlips : public ::testing::Test {
 protected:
  enum class Harm { flip, zeroed_page, cut };

  /// Returns whether any read was refused.
  bool read_all(const Checkpoint& tables, const TablesModel& model) {
    std::optional<CheckpointReader> reader;
    if (meets_damage([&] { reader.emplace(tables); })) return true;
    int refusals = 0;
    const auto read = [&](const auto& action) {
      if (refusals < 40 && meets_damage(action)) ++refusals;
    };
    for (const Direction direction : {Direction::forward, Direction::backward}) {
      read([&] { check_scan(*reader, model, KeyRange::everything(), direction); });
      for (int i = 0; i < 8; ++i) {
        const std::string low = sample->random_key();
        auto high = model.upper_bound(low);
        for (auto n = random() % 12; n > 0 && high != model.end(); --n) ++high;
        if (high == model.end()) continue;
        read([&] { check_scan(*reader, model, {low, high->first}, direction); });
      }
    }
    for (const auto& entry : model) read([&] { check_get(*reader, model, entry.first); });
    for (int i = 0; i < 30; ++i) read([&] { check_get(*reader, model, sample->random_key()); });
    return refusals > 0;
  }

  /// Each entry must be either shown as it is, or inside a range that is said to be lost.
  Salvaged salvage(const TablesModel& model) const {
    Salvaged salvaged;
    auto next = model.begin();
    detail::salvage_tables(
        sample->location, sample->path,
        [&](std::string_view key, const detail::Entry& entry) {
          demand(next != model.end() && next->first == key && next->second.is(entry),
                 "a salvage skips an entry or shows a wrong one");
          salvaged.keys.insert(salvaged.keys.end(), next++->first);
        },
        [&](const KeyRange& range) {
          demand(next == model.lower_bound(range.low), "a salvage loses a range out of turn");
          next = model.lower_bound(range.high);
          salvaged.lost_any = true;
        });
    demand(next == model.end(), "a salvage ends early");
    return salvaged;
  }

  /// Returns whether a commit was refused. The third reuses the pages that the first freed.
  bool write_thrice(const Checkpoint& tables) {
    TablesModel model = sample->model;
    std::set<std::string> sound = salvage(model).keys;
    bool refused = false;
    for (int commit = 0; commit < 3 && !refused; ++commit) {
      const Batch batch = sample->random_batch(model, 6);
      refused = meets_damage([&] { batch.write(tables); });
      if (refused) break;
      batch.apply(model);
      std::erase_if(sound, [&](const std::string& key) { return batch.changes(key); });
      for (const auto& [key, entry] : batch.entries) {
        if (entry) sound.insert(key);
      }
    }
    read_all(tables, model);
    demand(std::ranges::includes(salvage(model).keys, sound), "a commit destroyed a sound entry");
    return refused;
  }

  void inflict(Harm harm, const Field& field) {
    const std::uint64_t offset = field.offset + random() % field.bytes;
    const auto bit = static_cast<unsigned>(random() % 8);
    trial = "byte " + std::to_string(offset) + ", bit " + std::to_string(bit);
    const auto file = sample->location.files.open(sample->path, detail::FileSystem::Access::write);
    if (harm == Harm::flip) {
      const auto flipped = static_cast<char>(sample->content[offset] ^ (1 << bit));
      file->write_bytes(offset, {&flipped, 1});
    } else if (harm == Harm::zeroed_page) {
      file->write_zeros(offset - offset % sample->page_bytes, sample->page_bytes);
    } else {
      std::filesystem::resize_file(sample->path, bit < 4 ? offset : offset - offset % 512);
    }
  }

  /// Half of the time, the damage comes after this process has opened the file and checked it.
  std::string run_trial(Harm harm, const Field& field, bool writes) {
    sample->restore();
    std::optional<Checkpoint> tables;
    const auto open = [&] {
      tables.emplace(sample->location, sample->path, sample->options, nullptr);
    };
    if (random() % 2 == 0) {
      open();
      check_scan(CheckpointReader(*tables), sample->model, KeyRange::everything(),
                 Direction::forward);
      const detail::CheckpointWriter checks_the_free_pages(*tables);
    }
    inflict(harm, field);
    const bool refused = (!tables && meets_damage(open)) ||
                         (writes ? write_thrice(*tables) : read_all(*tables, sample->model));
    if (writes) return refused ? "write refused" : "write right";
    const Salvaged salvaged = salvage(sample->model);
    if (!salvaged.lost_any) ++whole_salvages;
    return refused ? "read refused" : "read right";
  }

  void run(Harm harm, int trials) {
    std::map<std::string, std::map<std::string, int>> outcomes;
    for (int number = 0; number < trials; ++number) {
      if (number % 300 == 0) sample.emplace(random);
      const auto& [kind, fields] = *std::next(sample->fields.begin(), number / 2 % 6);
      try {
        ++outcomes[kind][run_trial(harm, fields[random() % fields.size()], number % 2 == 1)];
      } catch (const std::exception& error) {
        FAIL() << "trial " << number << ", " << kind << " page, " << trial << ": " << error.what();
      }
    }
    for (const auto& [kind, counts] : outcomes) {
      std::cout << kind << " pages";
      for (const auto& [outcome, count] : counts) std::cout << "; " << outcome << ": " << count;
      std::cout << '\n';
      // Nothing relies on a free page, and something on each other kind.
      if (harm != Harm::cut) {
        EXPECT_EQ(counts.contains("read refused") || counts.contains("write refused"),
                  kind != "free");
      }
    }
    std::cout << whole_salvages << " of " << trials / 2 << " salvages lost nothing\n";
  }

  std::mt19937_64 random{seed()};
  std::optional<SampleTables> sample;
  std::string trial;
  int whole_salvages = 0;
};

TEST_F(BitFlips, FlippedBitGivesTheRightAnswerOrDamaged) { run(Harm::flip, rounds(600, 24'000)); }

TEST_F(BitFlips, ZeroedPageGivesTheRightAnswerOrDamaged) {
  run(Harm::zeroed_page, rounds(120, 1200));
}

TEST_F(BitFlips, CutEndGivesTheRightAnswerOrDamaged) { run(Harm::cut, rounds(60, 600)); }

TEST_F(BitFlips, SoundFileIsNeverRefused) {
  sample.emplace(random);
  const Checkpoint tables = sample->open();
  TablesModel model = sample->model;
  // A reader that stays makes the list of free pages grow into a tree, and then be used up.
  std::optional<CheckpointReader> stalled;
  for (int commit = 0; commit < rounds(200, 2000); ++commit) {
    if (commit % 200 == 20) stalled.emplace(tables);
    if (commit % 200 == 100) stalled.reset();
    const Batch batch = sample->random_batch(model, commit % 50 == 0 ? 400 : 20);
    batch.write(tables);
    batch.apply(model);
    if (commit % 10 != 0) continue;
    ASSERT_FALSE(read_all(tables, model));
    ASSERT_FALSE(salvage(model).lost_any);
  }
}

TEST_F(BitFlips, NoBitOfAnIdBringsBackTheOlderVersion) {
  for (int samples = 0; samples < 6; ++samples) {
    sample.emplace(random);
    for (const std::uint64_t page : {0U, 1U}) {
      std::string content = sample->content;
      content[page * sample->page_bytes + offsetof(detail::MetaPage, transaction)] ^= 2;
      write_file(sample->path, content);
      EXPECT_TRUE(meets_damage([&] { sample->open(); }));
      salvage(sample->model);
    }
  }
}

TEST_F(BitFlips, ScanThatGoesOnAfterDamageMeetsItAgain) {
  sample.emplace(random);
  inflict(Harm::zeroed_page, sample->fields.at("leaf").back());
  const Checkpoint tables = sample->open();
  const CheckpointReader reader(tables);
  const KeyRange range = KeyRange::everything();
  CheckpointCursor cursor(reader, range, Direction::forward);
  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_TRUE(meets_damage([&] {
      while (cursor.valid()) cursor.advance();
    }));
  }
}

TEST_F(BitFlips, SalvageNeedsNoBranchAndNoListOfFreePages) {
  sample.emplace(random);
  for (const char* kind : {"branch", "free list"}) {
    sample->restore();
    inflict(Harm::zeroed_page, sample->fields.at(kind).front());
    EXPECT_FALSE(salvage(sample->model).lost_any) << kind;
  }
}

TEST_F(BitFlips, SalvageTakesTheOlderVersionOnlyIfTheLogReachesIt) {
  sample.emplace(random);
  const auto id_in = [&](std::uint64_t page) {
    const std::string_view content = sample->content;
    return detail::from_bytes<detail::MetaPage>(content.substr(page * sample->page_bytes))
        .transaction;
  };
  const std::uint64_t newer = id_in(1) > id_in(0) ? 1 : 0;
  inflict(Harm::zeroed_page, {(1 - newer) * sample->page_bytes, 1});
  EXPECT_FALSE(salvage(sample->model).lost_any);

  sample->restore();
  inflict(Harm::zeroed_page, {newer * sample->page_bytes, 1});
  EXPECT_TRUE(salvage(sample->model).keys.empty());
  for (const detail::Place log_start : {0U, 1U}) {
    bool lost_any = false;
    detail::salvage_tables(
        sample->location, sample->path, [](std::string_view, const detail::Entry&) {},
        [&](const KeyRange&) { lost_any = true; }, log_start);
    EXPECT_EQ(lost_any, log_start > 0);
  }
}

}  // namespace
}  // namespace wakedb::testing
