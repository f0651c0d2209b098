#include <gtest/gtest.h>
#include <zstd.h>

#include <set>

#include "device_text.h"
#include "model.h"

namespace wakedb::bench {
namespace {

double zstd_ratio(std::string_view text, std::size_t block_bytes) {
  std::string buffer(ZSTD_compressBound(block_bytes), '\0');
  std::size_t compressed = 0;
  for (std::size_t start = 0; start < text.size(); start += block_bytes) {
    const std::string_view block = text.substr(start, block_bytes);
    compressed += ZSTD_compress(buffer.data(), buffer.size(), block.data(), block.size(),
                                ZSTD_CLEVEL_DEFAULT);
  }
  return static_cast<double>(text.size()) / static_cast<double>(compressed);
}

TEST(DeviceText, CompressesAsRealTextDoesInBlocksAndAsAWhole) {
  const std::string text = describe_devices(5000, 992);
  ASSERT_EQ(text.size(), 5000U * 992);
  for (const std::size_t block_bytes : {std::size_t{64} << 10, text.size()}) {
    const double ratio = zstd_ratio(text, block_bytes);
    RecordProperty("ratio_" + std::to_string(block_bytes), std::to_string(ratio));
    EXPECT_NEAR(ratio, 2.5, 0.5) << block_bytes;
  }
}

TEST(DeviceText, IsTheSameEachTimeAndDiffersFromRowToRow) {
  const Model model({.rows = 1000, .row_bytes = 1024, .payloads = Payloads::text});
  const std::string again = describe_devices(1000, 992);
  std::set<std::string_view> payloads;
  for (std::size_t row = 0; row < model.rows(); ++row) {
    const std::string_view payload = model.item(row).payload;
    EXPECT_EQ(payload, again.substr(row * 992, 992));
    EXPECT_TRUE(payload.starts_with("host: ")) << payload;
    EXPECT_NE(payload.find("\nnotes: "), std::string_view::npos) << payload;
    payloads.insert(payload);
  }
  EXPECT_EQ(payloads.size(), model.rows());
}

TEST(Model, HeartbeatChangesOnlyTheTimeStampAndByUnevenSteps) {
  Model model({.rows = 1000, .row_bytes = 1024, .payloads = Payloads::text});
  const std::vector<Item> loaded = model.items();
  std::uint64_t newest = first_time_stamp;
  std::set<std::uint64_t> steps;
  for (const Update& heartbeat : model.plan_heartbeats(2000, 100)) {
    const auto old = std::ranges::find(loaded, view_of(heartbeat.key), &Item::key);
    ASSERT_NE(old, loaded.end());
    const Item now = heartbeat.apply_to(*old);
    EXPECT_EQ(now.payload, old->payload);
    EXPECT_EQ(now.owner, old->owner);
    ASSERT_GT(now.version, newest);
    steps.insert(now.version - newest);
    newest = now.version;
  }
  EXPECT_GT(steps.size(), 1500U);
}

}  // namespace
}  // namespace wakedb::bench
