#include "query/fixture.h"

namespace wakedb::testing {
namespace {

class Times : public DevicesTest {
 protected:
  /// Stores a time as it is typed in Berlin, whose rules are spelled out so that no file is needed.
  Finished store(const std::string& time) const {
    return attempt(
        {"apply", "-", "--buffered"},
        fmt::format(R"({{"ops":[{{"put":"devices","row":{{"region":"eu","id":1,"seen":"{}"}}}}]}})",
                    time),
        berlin);
  }
  std::string stored(const std::string& time) const {
    EXPECT_EQ(store(time).err, "");
    return lines_of(output({"scan", "devices", "--fields", "seen", "--csv"})).at(1).substr(1, 19);
  }

  const ProcessOptions berlin{.environment = {"TZ=CET-1CEST,M3.5.0,M10.5.0/3"}};
};

TEST_F(Times, OneWithNoZoneIsLocal) {
  EXPECT_EQ(stored("2026-12-22"), "2026-12-21T23:00:00");
  EXPECT_EQ(stored("2026-07-01 17:00"), "2026-07-01T15:00:00");
  EXPECT_EQ(stored("2026-10-25 03:00:30"), "2026-10-25T02:00:30");
  EXPECT_EQ(stored("2026-12-29 13:20:59 UTC"), "2026-12-29T13:20:59");
  EXPECT_EQ(stored("2026-10-25 02:30+02:00"), "2026-10-25T00:30:00");
  EXPECT_EQ(stored("2026-10-25 02:30 +0100"), "2026-10-25T01:30:00");
}

TEST_F(Times, OneThatIsAmbiguousOrDoesNotExistIsRefused) {
  for (const auto& [time, cause] : {std::pair("2026-10-25 02:30", "+02:00 for the first"),
                                    std::pair("2026-03-29 02:30", "does not exist")}) {
    EXPECT_TRUE(failed_with(store(time), 1, {cause}));
    EXPECT_TRUE(failed_with(attempt({"log", "--after", time}, {}, berlin), 2, {cause}));
    EXPECT_TRUE(
        failed_with(attempt({"sql", fmt::format("SELECT * FROM devices('{}')", time)}, {}, berlin),
                    1, {cause}));
  }
  for (const char* text :
       {"2026-02-30", "2026-12-22 17", "7 ago", "-7d ago", "22.12.2026", "2026-12-22 17:00 CET"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
}

TEST_F(Times, AgoCountsBackFromNow) {
  const Time before = Clock::system().now() - std::chrono::days(7);
  const Time parsed = parse_time("7d ago").value();
  EXPECT_GT(parsed, before - std::chrono::seconds(1));
  EXPECT_LE(parsed, Clock::system().now() - std::chrono::days(7));
}

}  // namespace
}  // namespace wakedb::testing
