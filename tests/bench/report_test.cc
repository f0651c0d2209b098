#include "report/report.h"

#include <gtest/gtest.h>

#include <numeric>

#include "report/chart.h"
#include "report/tables.h"

namespace wakedb::bench {
namespace {

using Names = std::vector<std::string>;

/// The medians are 300 for wakedb, 100 for SQLite and 200 for RocksDB. The means are far from that.
Results sample_results() {
  Results results;
  const auto add = [&](const char* name, std::initializer_list<double> rates) {
    for (const double rate : rates) results.add(name, {{figure::rate, rate}});
  };
  add("get/wakedb", {9000, 300, 250});
  add("get/sqlite", {100, 90, 5000});
  add("get/rocksdb", {200});
  add("scan/wakedb", {1200});
  return results;
}

Verdict verdict_on(const Target& target) {
  return sample_results().standing(target).value().verdict;
}

TEST(Statistics, MedianIsTheMiddleValueOrBetweenTheMiddleTwo) {
  EXPECT_EQ(spread_of({7}).median, 7);
  EXPECT_EQ(spread_of({9, 1, 2}).median, 2);
  const Spread even = spread_of({10, 1, 4, 2});
  EXPECT_EQ(even.median, 3);
  EXPECT_EQ(even.lowest, 1);
  EXPECT_EQ(even.highest, 10);
}

TEST(Statistics, PercentileIsByNearestRank) {
  std::vector<double> values(2000);
  std::iota(values.begin(), values.end(), 1);
  EXPECT_EQ(percentile(values, 500), 1000);
  EXPECT_EQ(percentile(values, 999), 1998);
  EXPECT_EQ(percentile(std::span(values).first(10), 999), 10);
  EXPECT_EQ(percentile(std::span(values).first(1), 0), 1);
}

TEST(Report, NumbersKeepThreeDigits) {
  Names shown;
  for (const double value :
       {0.0, 0.05123, 1.0, 7.296, 99.96, 999.7, 646'400.0, 2.5e6, 3e9, -1250.1}) {
    shown.push_back(brief(value));
  }
  EXPECT_EQ(shown, (Names{"0", "0.0512", "1.00", "7.30", "100", "1.00k", "646k", "2.50M", "3000M",
                          "-1.25k"}));
}

TEST(Report, RatioIsOfMediansAndAgainstTheBestRival) {
  Target target{"get/wakedb", {"sqlite", "rocksdb"}};
  EXPECT_EQ(sample_results().standing(target).value().rival, "get/rocksdb");
  EXPECT_EQ(sample_results().standing(target).value().value, 1.5);
  target.quantity.less_is_better = true;
  EXPECT_EQ(sample_results().standing(target).value().rival, "get/sqlite");
  EXPECT_EQ(sample_results().standing(target).value().value, 3);
  EXPECT_EQ(sample_results().standing({"get/wakedb", {"scan/wakedb"}}).value().value, 0.25);
}

TEST(Report, TargetIsMetFromItsBoundOn) {
  EXPECT_EQ(verdict_on({"get/wakedb", {"rocksdb"}, 1.501, 3}), Verdict::missed);
  EXPECT_EQ(verdict_on({"get/wakedb", {"rocksdb"}, 1.5, 3}), Verdict::met);
  EXPECT_EQ(verdict_on({"get/wakedb", {"sqlite"}, 1.5, 3}), Verdict::aim_met);
  EXPECT_EQ(verdict_on({"get/wakedb", {"rocksdb"}, {}, 3}), Verdict::below_aim);

  const Quantity cost{.less_is_better = true};
  EXPECT_EQ(verdict_on({"get/wakedb", {"sqlite"}, 2.9, 1.5, cost}), Verdict::missed);
  EXPECT_EQ(verdict_on({"get/wakedb", {"sqlite"}, 3, 1.5, cost}), Verdict::met);
  EXPECT_EQ(verdict_on({"get/wakedb", {}, 256, {}, cost}), Verdict::missed);
  EXPECT_EQ(verdict_on({"get/wakedb", {}, 301, {}, cost}), Verdict::met);
}

TEST(Report, TargetIsNeverMetWhileARivalIsMissing) {
  EXPECT_EQ(verdict_on({"get/wakedb", {"sqlite", "lmdb"}, 1, 2}), Verdict::open);
  EXPECT_EQ(verdict_on({"get/wakedb", {"sqlite", "lmdb"}, 4}), Verdict::missed);
  EXPECT_FALSE(sample_results().standing({"get/wakedb", {"lmdb"}, 1}));
  EXPECT_FALSE(sample_results().standing({"wake/wakedb", {"get/sqlite"}, 1}));
}

TEST(Report, TablesShowOnlyWhatWasMeasured) {
  const Plan plan{{{"get/wakedb", {"sqlite", "rocksdb"}, 2, 3}, {"wake/wakedb", {"limit"}, 1}}};
  EXPECT_EQ(markdown_tables(plan, sample_results()), R"(
### Items a second

| Workload |          wakedb |           SQLite | RocksDB | LMDB | limit |
| -------- | --------------: | ---------------: | ------: | ---: | ----: |
| `get`    | 300 (250-9.00k) | 100 (90.0-5.00k) |     200 |      |       |

### Targets for speed

| Workload |          wakedb | Against | Its figure | Ratio | Must | Aim |     Target |
| -------- | --------------: | ------: | ---------: | ----: | ---: | --: | ---------: |
| `get`    | 300 (250-9.00k) | RocksDB |        200 |  1.50 |  ≥ 2 | ≥ 3 | **missed** |
)");
}

TEST(Report, ChartDrawsBarsToScaleAndKeepsTextAsText) {
  const std::string svg =
      svg_chart({{"scan/wakedb", {"get/rocksdb"}}}, sample_results(), "a<b & c");
  for (const char* part : {R"(width="160.0")", R"(width="26.7")", ">1.20k<", ">a&lt;b &amp; c<"}) {
    EXPECT_NE(svg.find(part), std::string::npos) << part;
  }
}

Names scheduled(const std::string& filter, std::size_t repetitions) {
  const Plan plan{{{"get/a", {"b"}}, {"scan/a"}}};
  const std::vector<Benchmark> all{{"get/a", {}}, {"get/b", {}}, {"get/c", {}}, {"scan/a", {}}};
  Names names;
  for (const Benchmark& run : schedule_runs(plan, all, filter, repetitions))
    names.push_back(run.name);
  return names;
}

TEST(Report, EnginesTakeTurnsAndOnlyNeededPairsRun) {
  EXPECT_EQ(scheduled("", 2), (Names{"get/a", "get/b", "scan/a", "get/b", "get/a", "scan/a"}));
}

TEST(Report, FilterNarrowsTheRuns) {
  EXPECT_EQ(scheduled("^(get|wake)/", 1), (Names{"get/a", "get/b"}));
  EXPECT_EQ(scheduled("-/a$", 1), Names{"get/b"});
  EXPECT_THROW(scheduled("(", 1), UsageError);
}

}  // namespace
}  // namespace wakedb::bench
