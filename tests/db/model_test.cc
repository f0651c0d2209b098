#include <wakedb/admin.h>

#include <algorithm>
#include <deque>
#include <map>
#include <random>

#include "db/fixture.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using things::Task;
using things::tasks;
using Key = std::pair<std::string, std::int64_t>;
using Model = std::map<Key, Task>;

class RandomTasks {
 public:
  explicit RandomTasks(std::uint64_t seed) : random_(seed) {}

  int below(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }

  /// Few enough to collide, with prefixes of one another, zero bytes and keys too long for LMDB.
  std::string word() {
    static const std::vector<std::string> stems = {
        "", "a", "ab", std::string("a\0", 2), "b", std::string(480, 'l'), std::string(700, 'l')};
    return stems[std::size_t(below(7))] + std::string(std::size_t(below(3)), char('a' + below(2)));
  }

  Key key() {
    return {below(8) == 0 ? std::string(300, '\0') : std::string(1, char('p' + below(2))),
            below(40) - 20};
  }

  Task task() {
    const Key chosen = key();
    Task task{.project = chosen.first, .id = chosen.second};
    if (below(4) == 0) task.slug = word();
    if (below(4) != 0) task.owner = word();
    if (below(2) == 0) task.rank = below(10) - 5;
    if (below(2) == 0)
      std::generate_n(std::back_inserter(task.tags.emplace()), below(4), [&] { return word(); });
    if (below(100) == 0) task.note = std::string(40000, 'n');
    return task;
  }

 private:
  std::mt19937_64 random_;
};

template <typename TaskScan>
std::vector<Task> values(TaskScan scan) {
  std::vector<Task> found;
  for (const auto task : scan) found.push_back(task.to_value());
  return found;
}

/// What a scan of an index over `words_of` should give, for the words that are `wanted`.
std::vector<Task> expected_scan(const Model& model, const auto& words_of, const auto& wanted,
                                bool reverse) {
  std::vector<std::pair<std::string, Key>> entries;
  for (const auto& [key, task] : model) {
    for (const std::string& word : words_of(task)) {
      if (wanted(word)) entries.emplace_back(word, key);
    }
  }
  std::sort(entries.begin(), entries.end());
  if (reverse) std::reverse(entries.begin(), entries.end());
  std::vector<Task> rows;
  Model unseen = model;
  for (const auto& entry : entries) {
    if (unseen.erase(entry.second) != 0) rows.push_back(model.at(entry.second));
  }
  return rows;
}

void compare(const Reader& reader, const Model& model, RandomTasks& random) {
  std::vector<Task> all;
  for (const auto& [key, task] : model) all.push_back(task);
  ASSERT_TRUE(values(reader.scan(tasks)) == all);
  std::reverse(all.begin(), all.end());
  ASSERT_TRUE(values(reader.scan(tasks).reverse()) == all);

  const Key key = random.key();
  const auto found = reader.get(tasks, key.first, key.second);
  ASSERT_EQ(found.has_value(), model.contains(key));
  ASSERT_TRUE(!found || found->to_value() == model.at(key));

  using Words = std::vector<std::string>;
  const auto owner = [](const Task& task) { return task.owner ? Words{*task.owner} : Words{}; };
  const auto tags = [](const Task& task) { return task.tags.value_or(Words{}); };
  const std::string low = random.word();
  const std::string high = random.word();
  const auto equal = [&](const std::string& word) { return word == low; };
  const auto between = [&](const std::string& word) { return word >= low && word < high; };
  const auto prefixed = [&](const std::string& word) { return word.starts_with(low); };
  ASSERT_TRUE(values(reader.scan(tasks.by_owner, low)) ==
              expected_scan(model, owner, equal, false));
  ASSERT_TRUE(values(reader.scan(tasks.by_owner).from(low).to(high).reverse()) ==
              expected_scan(model, owner, between, true));
  ASSERT_TRUE(values(reader.scan(tasks.by_tag).from(low).to(high)) ==
              expected_scan(model, tags, between, false));
  ASSERT_TRUE(values(reader.scan(tasks.by_tag).prefix(low).reverse()) ==
              expected_scan(model, tags, prefixed, true));
}

void write_at_random(WriteTxn& txn, Model& model, RandomTasks& random) {
  for (int steps = random.below(8); steps > 0; --steps) {
    const Task task = random.task();
    const Key key(task.project, task.id);
    const bool slug_taken =
        task.slug && std::any_of(model.begin(), model.end(), [&](const auto& other) {
          return other.first != key && other.second.project == task.project &&
                 other.second.slug == task.slug;
        });
    if (random.below(3) == 0) {
      EXPECT_EQ(txn.erase(tasks, key.first, key.second), model.erase(key) != 0);
    } else if (slug_taken) {
      EXPECT_TRUE(throws(ErrorCode::unique_violation, {}, [&] { txn.put(tasks, task); }));
    } else {
      txn.put(tasks, task);
      model[key] = task;
    }
    if (random.below(30) == 0) compare(txn, model, random);
  }
}

Model replay(const Database& db) {
  Model model;
  for (LogReader log = db.read_log(0); const auto transaction = log.next(Wait::none());) {
    for (const Change& change : transaction->changes()) {
      if (const auto before = change.before(tasks)) {
        const Key key(before->project(), before->id());
        EXPECT_TRUE(model.at(key) == before->to_value());
        model.erase(key);
      }
      if (const auto after = change.after(tasks)) {
        EXPECT_TRUE(model.emplace(Key(after->project(), after->id()), after->to_value()).second);
      }
    }
  }
  return model;
}

/// Sets `most_key_files` to the most that it saw at once.
void run_against_model(Options options, int round_count, std::size_t& most_key_files) {
  RandomTasks random(seed());
  const TempDirectory directory;
  std::vector<Database> handles;
  std::deque<std::pair<Snapshot, Model>> old_snapshots;
  Model model;
  Revision revision = 0;
  options.max_unpacked_bytes = 128 << 10;

  for (int round = round_count; round > 0 && !::testing::Test::HasFailure(); --round) {
    if (random.below(150) == 0) handles.clear();
    while (handles.size() < 2) {
      handles.push_back(Database::open(directory.path(), things::schema(), options));
    }
    const Database& db = handles[std::size_t(random.below(2))];

    Model next = model;
    const bool aborts = random.below(10) == 0;
    try {
      const Commit commit = db.write({}, [&](WriteTxn& txn) {
        write_at_random(txn, next, random);
        if (aborts) throw std::range_error("abort");
      });
      if (next != model) ++revision;
      ASSERT_EQ(commit.revision, revision);
      model = std::move(next);
    } catch (const std::range_error&) {
      ASSERT_EQ(db.revision(), revision);
    }

    most_key_files = std::max(most_key_files, key_files_in(directory.path()).size());
    if (random.below(40) == 0) db.fold();
    if (random.below(400) == 0) pack(db);
    if (random.below(5) == 0) compare(handles[0].snapshot(), model, random);
    if (random.below(30) == 0) old_snapshots.emplace_back(handles[1].snapshot(), model);
    if (old_snapshots.size() > 3) {
      compare(old_snapshots.front().first, old_snapshots.front().second, random);
      old_snapshots.pop_front();
    }
  }
  EXPECT_TRUE(replay(handles[0]) == model);
}

TEST(Model, RandomOperationsAgreeWithAMapAcrossFoldsPacksHandlesAndReopens) {
  std::size_t key_files = 0;
  run_against_model(small_limits, rounds(1200, 40000), key_files);
}

TEST(Model, TheyAgreeWhenTheLogIsFiledBetweenFolds) {
  std::size_t key_files = 0;
  run_against_model({.max_unfolded_bytes = tiny_backlog_bytes, .segment_bytes = 32 << 10},
                    rounds(500, 40000), key_files);
  EXPECT_GE(key_files, 3U);
}

}  // namespace
}  // namespace wakedb::testing
