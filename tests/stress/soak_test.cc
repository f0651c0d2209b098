#include <malloc.h>
#include <wakedb/admin.h>
#include <wakedb/subscription.h>

#include <filesystem>
#include <iostream>
#include <random>
#include <thread>

#include "db/fixture.h"
#include "support/manual_clock.h"
#include "support/sanitizers.h"
#include "support/seed.h"
#include "things_v2.wakedb.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

constexpr int transaction_size = 100;
constexpr int phases = 10;

/// The most of each resource that was in use during one phase.
struct Usage {
  void sample(const std::string& path) {
    const struct mallinfo2 heap = ::mallinfo2();
    heap_bytes = std::max(heap_bytes, heap.uordblks + heap.hblkhd);
    descriptors = std::max(descriptors, std::distance(fs::directory_iterator("/proc/self/fd"), {}));
    mappings = std::max(mappings, read_lines("/proc/self/maps").size());
    std::uintmax_t bytes = 0;
    for (const auto& entry : fs::directory_iterator(path + "/log")) {
      std::error_code removed_meanwhile;
      if (const auto size = entry.file_size(removed_meanwhile); !removed_meanwhile) bytes += size;
    }
    log_bytes = std::max(log_bytes, bytes);
  }

  std::size_t heap_bytes = 0;
  std::ptrdiff_t descriptors = 0;
  std::size_t mappings = 0;
  std::uintmax_t log_bytes = 0;
  std::uint64_t table_bytes = 0;
};

/// Reads one transaction in the time that four are written, so the cap keeps passing it.
class SlowSubscriber {
 public:
  explicit SlowSubscriber(const Database& db) : db_(db) {}

  void read_one() {
    try {
      if (!feed_) feed_ = subscribe(db_, {.start = Start::floor()});
      const Revision before = feed_->position().revision;
      const auto batch = feed_->next(Wait::none());
      EXPECT_TRUE(!batch || batch->revision() == before + 1);
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::trimmed);
      feed_.reset();
      ++times_passed;
    }
  }

  int times_passed = 0;

 private:
  Database db_;
  std::optional<Subscription> feed_;
};

/// Keys move through a window, so that tombstones would pile up if nothing removed them.
void churn(WriteTxn& txn, std::int64_t& newest, std::int64_t rows, std::mt19937_64& random) {
  for (int i = 0; i < transaction_size; i += 4) {
    txn.erase(things2::tasks, "p", ++newest - rows);
    const auto below = [&](std::int64_t bound) {
      return static_cast<std::int64_t>(random() >> 1U) % bound;
    };
    for (const std::int64_t age : {std::int64_t{0}, below(50), below(rows)}) {
      txn.put(things2::tasks, {.project = "p",
                               .id = newest - age,
                               .owner = std::to_string(random() % 1000),
                               .note = std::string(150, 'n'),
                               .size = static_cast<int>(random())});
    }
  }
}

TEST(Soak, HeapDescriptorsAndDiskLevelOff) {
  std::mt19937_64 random(seed());
  const int changes = rounds(150'000, 10'000'000);
  const bool is_long = changes > 1'000'000;
  const TempDirectory directory;
  ManualClock clock;
  Options options = {.clock = &clock};
  if (!is_long)
    options = {.max_unfolded_bytes = 1 << 20, .segment_bytes = 256 << 10, .clock = &clock};
  const std::uint64_t kept_bytes = 4 * options.max_unfolded_bytes;
  const Database db = Database::open(directory.path(), things2::schema(), options);
  db.set_retention({.max_bytes = kept_bytes});

  SlowSubscriber subscriber(db);
  std::array<Usage, phases> usage;
  std::int64_t newest = 0;
  for (Usage& phase : usage) {
    // It lasts through many folds and trims.
    const Snapshot long_snapshot = db.snapshot();
    const std::size_t rows_seen = long_snapshot.scan(things2::tasks).count();
    for (int done = 0, turn = 0; done < changes / phases; ++turn) {
      const auto churn_some = [&](WriteTxn& txn) {
        churn(txn, newest, is_long ? 20000 : 1000, random);
      };
      done += static_cast<int>(db.write({.type = things2::Resize}, churn_some).changes);
      if (turn % 4 == 0) subscriber.read_one();
      if (turn % (is_long ? 50 : 5) != 0) continue;
      clock.advance(1s);
      phase.sample(directory.path());
    }
    EXPECT_EQ(long_snapshot.scan(things2::tasks).count(), rows_seen);
    phase.table_bytes = db.stats().tables_file_bytes;
    std::cout << "heap " << (phase.heap_bytes >> 20U) << " MiB, descriptors " << phase.descriptors
              << ", mappings " << phase.mappings << ", log " << (phase.log_bytes >> 20U)
              << " MiB, tables " << (phase.table_bytes >> 20U) << " MiB\n";
  }

  // Each was still rising in the first phases. A leak would double it over the second half.
  const auto levels_off = [&](auto Usage::* resource, double slack) {
    const auto most = [&](std::size_t from, std::size_t to) {
      return static_cast<double>(
          (*std::ranges::max_element(&usage[from], usage.data() + to, {}, resource)).*resource);
    };
    return most(phases - 2, phases) <= 1.3 * most(0, phases / 2) + slack;
  };
  EXPECT_TRUE(sanitized || levels_off(&Usage::heap_bytes, 1 << 20));
  EXPECT_TRUE(sanitized || levels_off(&Usage::mappings, 0));
  EXPECT_TRUE(levels_off(&Usage::descriptors, 2));
  EXPECT_TRUE(levels_off(&Usage::log_bytes, static_cast<double>(options.max_unfolded_bytes)));
  EXPECT_TRUE(levels_off(&Usage::table_bytes, 0));
  EXPECT_GT(subscriber.times_passed, 0);
  verify_database(directory.path());
}

}  // namespace
}  // namespace wakedb::testing
