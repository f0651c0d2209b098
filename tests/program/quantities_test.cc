#include "program/quantities.h"

#include <gtest/gtest.h>

namespace wakedb::program {
namespace {

using namespace std::chrono_literals;

TEST(Quantities, ADurationIsSecondsUnlessItHasAUnit) {
  EXPECT_EQ(parse_duration("90"), 90s);
  EXPECT_EQ(parse_duration("0.5"), 500ms);
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("15m"), 15min);
  EXPECT_EQ(parse_duration("1.5 h"), 90min);
  EXPECT_EQ(parse_duration("2w"), 336h);
  for (const char* bad : {"", "s", "-1s", "1M", "1e3", "inf", "1h30m", "99999999999999w"}) {
    EXPECT_EQ(parse_duration(bad), std::nullopt) << bad;
  }
}

TEST(Quantities, ASizeIsDecimalOnlyWithAPlainB) {
  EXPECT_EQ(parse_size("4096"), 4096U);
  EXPECT_EQ(parse_size("2kB"), 2000U);
  EXPECT_EQ(parse_size("2K"), 2048U);
  EXPECT_EQ(parse_size("1.5 KiB"), 1536U);
  EXPECT_EQ(parse_size("1,5K"), std::nullopt);
}

}  // namespace
}  // namespace wakedb::program
