#include <wakedb/admin.h>
#include <wakedb/log_query.h>
#include <wakedb/replica.h>

#include <atomic>
#include <filesystem>
#include <random>

#include "fixture.h"
#include "history/clock_watch.h"
#include "log/record.h"
#include "support/manual_clock.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

constexpr days ten_years(3650);

/// A machine whose clock can be wrong, and which can be switched off.
class Machine final : public Clock {
 public:
  Time now() const override { return real() + error_.load(); }
  Instant steady() const override { return Instant(real() - booted_.load()); }
  Time real() const { return real_; }

  void run(Time::duration length) { real_ = real() + length; }
  void stay_off(Time::duration length) {
    run(length);
    booted_ = real() - 10s;
  }
  void set_wrong_by(Time::duration error) { error_ = error; }
  void set_to_1970() { error_ = Time(10s) - real(); }
  void set_right() { error_ = 0s; }

 private:
  std::atomic<Time> real_ = ManualClock::start;
  std::atomic<Time> booted_ = ManualClock::start - 1h;
  std::atomic<Time::duration> error_ = Time::duration::zero();
};

class Clocks : public ::testing::Test {
 protected:
  Options options() const {
    return {.durability = Durability::buffered, .segment_bytes = 16 << 10, .clock = &machine};
  }
  Database open() const { return Database::open(path, things::schema(), options()); }

  /// Commits as `wakedb apply` does, enough to fill segments, and returns the floor after that.
  Revision apply(int commits = 1) {
    const Database db = open();
    for (int i = 0; i < commits; ++i) set_counter(db, "n", ++value, 9000);
    db.close();
    return open().snapshot().floor();
  }

  /// Gives revisions 1 to 10, which are kept for a week.
  void begin_with_policy() {
    open().set_retention({.max_age = days(7)});
    ASSERT_EQ(apply(10), 0U);
  }

  Machine machine;
  TempDirectory directory;
  std::string path = directory / "db";
  std::int64_t value = 0;
};

TEST_F(Clocks, OneCommitAheadStampsNoOtherAndIsReported) {
  const Time start = machine.real();
  apply();
  machine.set_wrong_by(ten_years);
  apply();
  machine.set_right();
  machine.run(1h);
  apply(2);

  const Database db = open();
  EXPECT_EQ(db.snapshot().time(), start + 1h);
  EXPECT_EQ(db.revision_at(start + 59min), 1U);
  EXPECT_EQ(db.revision_at(start + 1h), 4U);
  EXPECT_EQ(db.revision_at(start + ten_years + 1s), 4U);
  EXPECT_EQ(LogQuery(db, {.after = start}).next()->transaction.revision(), 2U);
  const std::vector<ClockStretch> stretches{{0, 1, start, start},
                                            {2, 2, start + ten_years, start + ten_years},
                                            {3, 4, start + 1h, start + 1h}};
  EXPECT_EQ(db.stats().clock_stretches, stretches);
  EXPECT_EQ(verify_database(path).clock_stretches, stretches);

  // Both leaps are in the records, so that every copy finds them.
  LogReader log = db.read_log(0);
  for (const bool leapt : {false, true, true, false}) {
    const Transaction transaction = *log.next();
    EXPECT_EQ(detail::record_in(transaction.record()).leapt_from().has_value(), leapt);
  }
  db.trim(3);
  EXPECT_TRUE(db.stats().clock_stretches.empty());
}

TEST_F(Clocks, AStepBackOfUpToAMinuteIsNoStretch) {
  apply();
  machine.set_wrong_by(-1min);
  apply();
  EXPECT_EQ(open().snapshot().time(), machine.real());
  EXPECT_TRUE(open().stats().clock_stretches.empty());
  machine.set_wrong_by(-1min - 1us);
  apply();
  EXPECT_EQ(open().snapshot().time(), machine.now());
  EXPECT_EQ(open().stats().clock_stretches.size(), 2U);
}

TEST_F(Clocks, ThePastAndThePresentAreRightWhileTheLastCommitIsOf1970) {
  const Time start = machine.real();
  apply();
  machine.run(1h);
  apply();
  machine.set_to_1970();
  apply();
  const Database db = open();
  EXPECT_EQ(db.revision_at(start + 1min), 1U);
  EXPECT_EQ(db.revision_at(start + 1h), 2U);
  EXPECT_EQ(db.revision_at(start + 2h), 3U);
  EXPECT_EQ(db.revision_at(machine.now()), 3U);
  db.trim(3);
  EXPECT_TRUE(throws(ErrorCode::trimmed, {}, [&] { db.revision_at(start + 1min); }));
}

TEST_F(Clocks, ADatabaseThatRelease1LeftAheadTakesTheRightTime) {
  std::filesystem::copy(WAKEDB_FORMAT_1, path, std::filesystem::copy_options::recursive);
  const Database db = Database::open(path, options());
  const Time stuck = db.snapshot().time();
  machine.set_wrong_by(stuck - ten_years - machine.real());
  db.migrate(Schema::parse(std::string(db.schema().text()) +
                           R"(table Added (stored: "added", primary_key: "n") { n: int; })"));
  EXPECT_EQ(db.snapshot().time(), stuck - ten_years);
  EXPECT_EQ(db.revision_at(machine.now()), db.revision());
  EXPECT_EQ(verify_database(path).clock_stretches.size(), 2U);
}

/// The model knows when each commit was really made.
TEST_F(Clocks, ReadsOutsideWrongStretchesAgreeWithRealTimeInEveryCopy) {
  std::mt19937_64 random(seed());
  for (int round = 0; round < rounds(4, 200); ++round) {
    const TempDirectory copies;
    const std::string source = copies / "source";
    // Every other database is made under a wrong clock.
    if (round % 4 == 1) machine.set_to_1970();
    if (round % 4 == 3) machine.set_wrong_by(ten_years);
    const Database db = Database::create(source, things::schema(), options());
    std::vector<std::pair<Time, Revision>> model;
    const auto commit_some = [&] {
      for (auto left = 1 + random() % 3; left > 0; --left) {
        machine.run(std::chrono::minutes(2 + random() % 100));
        const Revision revision = set_counter(db, "n", ++value, random() % 3000).revision;
        ASSERT_EQ(db.snapshot().time(), machine.now());
        if (machine.now() != machine.real()) continue;
        model.emplace_back(machine.real(), revision);
        machine.run(std::chrono::minutes(random() % 30));
        model.emplace_back(machine.real(), revision);
      }
    };
    for (int stretch = 0; stretch < 12; ++stretch) {
      machine.set_right();
      commit_some();
      if (stretch == 11) break;
      const std::size_t first = random() % 4;
      for (std::size_t kind = first, last = first + random() % 2; kind <= last; ++kind) {
        machine.set_wrong_by(std::array{ten_years, days(0), days(1), days(-400)}.at(kind % 4));
        if (kind == 1) machine.set_to_1970();
        commit_some();
      }
      if (random() % 4 == 0) db.fold();
    }

    const auto check = [&](const Database& copy) {
      const Revision floor = copy.snapshot().floor();
      for (const auto& [time, revision] : model) {
        if (revision >= floor) {
          ASSERT_EQ(copy.revision_at(time), revision) << round << " " << copy.path();
        } else {
          ASSERT_TRUE(throws(ErrorCode::trimmed, {}, [&, at = time] { copy.revision_at(at); }))
              << round << " " << revision << " " << floor;
        }
      }
      EXPECT_EQ(verify_database(copy.path()).clock_stretches, db.stats().clock_stretches);
    };
    const auto check_copies = [&](const std::string& name) {
      check(db);
      backup(source, copies / (name + "-backup"));
      check(Database::open(copies / (name + "-backup")));
      replay(source, copies / (name + "-replay"));
      check(Database::open(copies / (name + "-replay")));
      const auto [time, revision] = model[model.size() - 1 - random() % (model.size() / 3)];
      if (revision < db.snapshot().floor()) return;
      EXPECT_EQ(replay(source, copies / (name + "-part"), {.to = time}), revision);
      EXPECT_EQ(verify_database(copies / (name + "-part")).revision, revision);
    };
    check_copies("whole");
    {
      const Database replica = create_replica(copies / "replica", first_record(db), options());
      for (LogReader log = db.read_log(0); const auto transaction = log.next(Wait::none());) {
        append_record(replica, transaction->record());
      }
      check(replica);
    }
    rebuild(copies / "replica");
    check(Database::open(copies / "replica"));
    db.trim(1 + random() % (db.revision() * 2 / 3));
    check_copies("trimmed");
  }
}

TEST_F(Clocks, RetentionIgnoresALeapThatIsTakenBack) {
  begin_with_policy();
  for (int leap = 0; leap < 3; ++leap) {
    machine.set_wrong_by(leap == 0 ? days(30) : ten_years);
    EXPECT_EQ(apply(), 0U);
    machine.stay_off(days(1));
    EXPECT_EQ(apply(), 0U);
    machine.set_right();
    EXPECT_EQ(apply(), 0U);
  }
  machine.run(days(4) + 1h);
  EXPECT_EQ(apply(), 10U);
}

TEST_F(Clocks, RetentionActsOnALeapOnceItHasLasted) {
  begin_with_policy();
  machine.set_wrong_by(ten_years);
  EXPECT_EQ(apply(), 0U);
  machine.run(days(6));
  EXPECT_EQ(apply(), 0U);
  machine.run(days(1));
  EXPECT_EQ(apply(), 11U);
}

TEST_F(Clocks, APolicyThatIsFirstSetUnderAClockAheadTrimsNothing) {
  apply(10);
  machine.set_wrong_by(ten_years);
  open().set_retention({.max_age = days(7)});
  EXPECT_EQ(apply(), 0U);
}

TEST_F(Clocks, RetentionKeepsWhatWasWrittenAfterAStartIn1970) {
  machine.set_to_1970();
  begin_with_policy();
  machine.set_right();
  EXPECT_EQ(apply(), 0U);
  machine.run(days(6));
  EXPECT_EQ(apply(), 0U);
  machine.run(days(1));
  EXPECT_EQ(apply(), 11U);
}

TEST_F(Clocks, RetentionKeepsCommitsOf1970ThatFollowOldOnes) {
  begin_with_policy();
  machine.run(days(30));
  open().set_retention({.max_age = days(7)});
  machine.set_to_1970();
  EXPECT_EQ(apply(10), 10U);
  machine.set_right();
  EXPECT_EQ(apply(), 10U);
}

TEST_F(Clocks, APolicyThatIsSetAfterCommitsUnderAPastClockTrimsNothingYoung) {
  const std::vector<std::function<void()>> mishaps = {[&] { machine.set_to_1970(); },
                                                      [&] { machine.set_wrong_by(-days(20)); },
                                                      [&] {
                                                        machine.set_wrong_by(ten_years);
                                                        apply(3);
                                                        machine.set_to_1970();
                                                      }};
  for (const auto& mishap : mishaps) {
    path += "-next";
    apply(10);
    mishap();
    apply(10);
    machine.set_right();
    apply();
    open().set_retention({.max_age = days(7)});
    EXPECT_EQ(apply(), 0U);
    machine.run(days(8));
    EXPECT_GE(apply(), 22U);
  }
}

TEST_F(Clocks, ADatabaseLeftAloneForAMonthIsTrimmed) {
  begin_with_policy();
  machine.run(days(30));
  EXPECT_EQ(apply(10), 10U);
  // After a reboot, a month that has passed looks just like a leap.
  machine.stay_off(days(30));
  EXPECT_EQ(apply(), 10U);
  machine.stay_off(days(8));
  EXPECT_GE(apply(), 20U);
}

TEST_F(Clocks, AMachineThatBootsIn1970EachDayKeepsAWeekAndNotMuchMore) {
  begin_with_policy();
  for (Revision day = 1; day <= 24; ++day) {
    machine.stay_off(days(1));
    machine.set_to_1970();
    apply();
    machine.run(20s);
    machine.set_right();
    const Revision floor = apply();
    EXPECT_LE(floor, day < 7 ? 0 : 10 + 2 * (day - 7)) << day;
    EXPECT_GE(floor, day < 12 ? 0 : 10 + 2 * (day - 12)) << day;
  }
}

TEST(ClockWatch, StaysSmallAndNeverBelievesAFreshLeap) {
  std::mt19937_64 random(seed());
  Machine machine;
  std::string stored = detail::ClockWatch(detail::ClockWatch::Reading::of(machine)).encode();
  for (int step = 0; step < 2000; ++step) {
    const auto look = [&] {
      detail::ClockWatch watch(stored);
      if (watch.observe(detail::ClockWatch::Reading::of(machine))) stored = watch.encode();
      EXPECT_LE(stored.size(), 272U);
      return watch.believed(days(7));
    };
    machine.stay_off(std::chrono::hours(1 + random() % 100));
    if (random() % 2 == 0) {
      machine.set_to_1970();
    } else {
      machine.set_wrong_by(days(400 + random() % 4000));
    }
    ASSERT_LE(look(), machine.real()) << step;
    machine.run(20s);
    machine.set_right();
    const Time believed = look();
    ASSERT_LE(believed, machine.real()) << step;
    ASSERT_GE(believed, step < 20 ? Time() : machine.real() - days(14)) << step;
  }
}

}  // namespace
}  // namespace wakedb::testing
