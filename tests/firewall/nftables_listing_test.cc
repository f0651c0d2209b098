#include "nftables_listing.h"

#include <gtest/gtest.h>

namespace wakedb::firewall {
namespace {

// One table, cut down to a set and a part of a rule, as two versions of nftables list it.
constexpr std::string_view listed_by_1_0 = R"({"nftables": [
  {"metainfo": {"version": "1.0.6", "json_schema_version": 1}},
  {"table": {"family": "inet", "name": "wakedb", "handle": 1}},
  {"set": {"name": "open_tcp", "type": "inet_service", "handle": 2, "elem": [80, 81]}},
  {"chain": {"name": "input", "handle": 1, "policy": "accept"}},
  {"rule": {"chain": "input", "handle": 4, "expr": [{"match": {"op": "==", "left": {"&": [
    {"payload": {"protocol": "tcp", "field": "flags"}}, ["syn", "ack"]]}, "right": "syn"}}]}}]})";
constexpr std::string_view listed_by_1_1 = R"({"nftables": [
  {"metainfo": {"version": "1.1.3", "json_schema_version": 1}},
  {"table": {"family": "inet", "name": "wakedb", "handle": 7}},
  {"chain": {"name": "input", "handle": 1, "policy": "accept"}},
  {"set": {"name": "open_tcp", "type": "inet_service", "handle": 2, "elem": [80, 81]}},
  {"rule": {"chain": "input", "handle": 9, "expr": [{"match": {"op": "==", "left": {"&": [
    {"payload": {"protocol": "tcp", "field": "flags"}}, {"|": ["syn", "ack"]}]},
    "right": "syn"}}]}}]})";

NftablesListing listing_with(std::string_view part, std::string_view replacement) {
  std::string json(listed_by_1_1);
  return parse_nftables_listing(json.replace(json.find(part), part.size(), replacement));
}

TEST(NftablesJson, IsTheSameFromOldAndNewVersions) {
  const NftablesListing older = parse_nftables_listing(listed_by_1_0);
  const NftablesListing newer = parse_nftables_listing(listed_by_1_1);
  EXPECT_EQ(older.frame.size(), 3U);
  EXPECT_EQ(older.frame, newer.frame);
  EXPECT_EQ(older.rules.size(), 1U);
  EXPECT_EQ(older.rules, newer.rules);
  EXPECT_EQ(describe(older.open), "80/tcp 81/tcp");
  EXPECT_EQ(describe(newer.open), "80/tcp 81/tcp");
}

TEST(NftablesJson, ShowsEveryDifferenceInMeaning) {
  const NftablesListing intact = parse_nftables_listing(listed_by_1_1);
  EXPECT_NE(listing_with(R"("ack")", R"("fin")").rules, intact.rules);
  EXPECT_NE(listing_with(R"("|")", R"("^")").rules, intact.rules);
  EXPECT_NE(listing_with("accept", "drop").frame, intact.frame);
  EXPECT_NE(listing_with("81]", R"({"range": [81, 90]}])").frame, intact.frame);
  EXPECT_EQ(listing_with("81]", "82]").frame, intact.frame);
}

}  // namespace
}  // namespace wakedb::firewall
