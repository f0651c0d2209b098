#include <fmt/format.h>

#include <map>

#include "cdc/shop.h"
#include "program/json_parts.h"
#include "serve/browser.h"
#include "serve/routes.h"
#include "serve/serve_fixture.h"

namespace wakedb::testing {
namespace {

/// Serves a database from which changes expire and are erased.
class LostHistory : public ServeTest {
 protected:
  LostHistory() {
    database = shop.db.path();
    start();
  }

  /// Revisions 1 and 6 have an order, 6 has lost a beat, 2 to 5 have expired, and 7 is a beat.
  void add_expired_beats() {
    shop.add({"orders"});
    shop.add_beats(4);
    shop.add({"beats", "orders"});
    shop.expire_beats();
    shop.add({"beats"});
  }

  Words revisions_in(const std::string& target) const {
    return members(all_pages(target, "transactions"), "revision");
  }

  Shop shop{directory / "shop"};
};

TEST_F(LostHistory, TheExpiredPastOfATableGets410WithItsFloor) {
  add_expired_beats();
  for (const char* target :
       {"/v1/tables/beats/rows?at=5", "/v1/tables/beats/row?key=2&at=5",
        "/v1/tables/beats/history?key=2&after=1", "/v1/log?table=beats&table=orders&after=5",
        "/v1/log/3", "/v1/log/5", "/v1/event/stream?after=1", "/v1/event/stream?index=3",
        "/v1/event/stream?topic=Beat&after=0"}) {
    const Answer answer = get(target);
    EXPECT_TRUE(refused(answer, 410, "")) << target;
    EXPECT_EQ(member(answer.body, "floor"), "6") << target;
  }
  EXPECT_EQ(elements(member(body("/v1/tables/beats/rows?at=6"), "rows")).size(), 5U);
  EXPECT_EQ(elements(member(body("/v1/tables/orders/rows?at=3"), "rows")).size(), 1U);
}

TEST_F(LostHistory, ListsStartAtWhatIsKeptAndSayWhereThatIs) {
  add_expired_beats();
  const std::string floors = R"([{"table":"beats","floor":6}])";
  for (const char* target : {"/v1/status", "/v1/log", "/v1/tables/beats/history?key=2"}) {
    EXPECT_EQ(member(body(target), "table_floors"), floors) << target;
  }
  EXPECT_EQ(member(body("/v1/log?table=orders"), "table_floors"), "[]");
  EXPECT_EQ(member(body("/v1/log/6"), "expired"), "true");

  EXPECT_EQ(revisions_in("/v1/log?limit=1"), (Words{"1", "6", "7"}));
  EXPECT_EQ(revisions_in("/v1/log?limit=1&reverse"), (Words{"7", "6", "1"}));
  EXPECT_EQ(revisions_in("/v1/log?after=3&to=4"), Words());
  EXPECT_EQ(revisions_in("/v1/log?limit=1&table=beats"), Words{"7"});
  EXPECT_EQ(revisions_in("/v1/log?limit=1&table=beats&table=orders"), (Words{"1", "6", "7"}));
  EXPECT_EQ(revisions_in("/v1/tables/beats/history?key=2"), Words());
  EXPECT_EQ(revisions_in("/v1/tables/beats/history?key=7"), Words{"7"});
}

TEST_F(LostHistory, APageThatExpiryHasOvertakenIsRefused) {
  shop.add_beats(3);
  const std::string target = "/v1/log?table=beats&limit=1";
  const std::string cursor = program::json_unquoted(member(body(target), "next"));
  shop.expire_beats();
  EXPECT_TRUE(refused(get(target + "&cursor=" + cursor), 410, "beats"));
}

TEST_F(LostHistory, ADownloadThatExpiryOvertakesFails) {
  shop.add_beats(5);
  serve::Site site{.database = shop.db, .max_streams = 1, .most_searched = 2};
  const serve::Response response =
      serve::answer(site, own_request("/v1/log?table=beats&format=json"));
  ASSERT_EQ(lines_of(response.body).size(), 2U);
  shop.expire_beats();
  EXPECT_THROW(response.stream(), Error);
}

TEST_F(LostHistory, NoPositionIsGivenWithinAnExpiredRun) {
  add_expired_beats();
  EXPECT_EQ(member(body("/v1/log?to=3"), "position"), "");
  EXPECT_TRUE(member(body("/v1/log?to=6"), "position").starts_with("\"6:"));
}

TEST_F(LostHistory, ALongExpiredRunTakesNoPagesOfItsOwn) {
  shop.add({"orders"});
  shop.add_beats(1000);
  shop.add({"orders"});
  shop.expire_beats();
  serve::Site site{.database = shop.db, .most_searched = 20};
  for (const char* target : {"/v1/log", "/v1/log?reverse"}) {
    const std::string page = serve::answer(site, own_request(target)).body;
    EXPECT_EQ(elements(member(page, "transactions")).size(), 2U) << target;
    EXPECT_EQ(member(page, "next"), "null") << target;
  }
  EXPECT_EQ(metric("packed_bytes"), std::to_string(shop.db.stats().packed_bytes));
  EXPECT_NE(metric("packed_bytes"), "0");
}

TEST_F(LostHistory, AStreamPassesOverWhatItDidNotAskFor) {
  add_expired_beats();
  StreamClient kept(url, "");
  for (const char* revision : {"1", "6", "7"}) {
    EXPECT_EQ(member(kept.frame().value(), "Revision"), revision);
  }
  EXPECT_EQ(member(StreamClient(url, "topic=Order&index=3").frame().value(), "Revision"), "6");

  StreamClient overtaken(url, "after=0");
  EXPECT_EQ(member(overtaken.frame().value(), "Revision"), "1");
  EXPECT_EQ(member(overtaken.frame().value(), "code"), R"("trimmed")");
}

TEST_F(LostHistory, TheCallersIndexIsFoundAmongExpiredTransactions) {
  for (std::uint64_t id = 1; id <= 9; ++id) {
    shop.db.write({.index = id * 100}, [&](WriteTxn& txn) {
      Shop::put(txn, id % 4 == 1 ? "orders" : "beats", fmt::format(R"({{"id":{}}})", id));
    });
  }
  shop.expire_beats();
  const std::map<int, std::string> expected{{100, "1"}, {101, "5"}, {300, "5"},
                                            {500, "5"}, {501, "9"}, {900, "9"}};
  for (const auto& [index, revision] : expected) {
    StreamClient client(url, fmt::format("topic=Order&index={}", index));
    EXPECT_EQ(member(client.frame().value(), "Revision"), revision) << index;
  }
}

TEST_F(LostHistory, TheStreamTellsOfAnErasedChange) {
  shop.set_login(1, "ana");
  shop.remove_customer(1);
  shop.forget_customer(1);
  EXPECT_EQ(without_position(StreamClient(url, "").frame().value()),
            R"({"Index":1,"Revision":1,"Erased":["Customer"],"Events":[]})");
}

TEST_F(LostHistory, ThePageShowsWhatHasExpiredAndWhatWasErased) {
  add_expired_beats();
  shop.set_login(1, "ana");
  shop.set_login(1, "nobody");
  Browser browser;
  browser.open(url);
  ASSERT_TRUE(browser.shows(".timeline > li > .revision", "9|8|7|6|1"));
  EXPECT_EQ(browser.text(".note"), "The changes to beats have expired through revision 6.");
  EXPECT_TRUE(contains(browser.text("main"), R"("ana")"));

  shop.forget_customer(1);
  ASSERT_TRUE(browser.shows(".loss .badge, .loss .table-name", "erased|customers|expired"));
  EXPECT_EQ(browser.text("li:first-child :is(strong, .actor, .reason, .sentence)"),
            "Erasure|dpo|ticket 81|Erased the past of 1 row.");
  EXPECT_EQ(browser.text("li:nth-child(2) .erased"), "earlier values erased");
  EXPECT_FALSE(contains(browser.text("main"), R"("ana")"));

  browser.open(url + "/#/table?name=beats&at=3");
  EXPECT_TRUE(browser.shows("label.wide", "Revisions 6 to 10"));
  EXPECT_TRUE(browser.mentions(".problem", "beats"));
}

}  // namespace
}  // namespace wakedb::testing
