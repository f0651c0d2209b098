#include <fmt/format.h>

#include "program/json_string.h"
#include "serve/page_fixture.h"

namespace wakedb::testing {
namespace {

TEST_F(AuditPage, FollowsTheLogAndLeadsToAHistoryAndAPastTable) {
  add_tasks(1, 2, R"(,"owner":"ana","token":"s3cr3t-1")");
  start();
  browser.open(url);
  ASSERT_TRUE(browser.shows(revisions, "2|1"));

  apply(R"({"type":"AssignTask","actor":"cy","reason":"ticket 12","ops":[{"patch":"tasks",)"
        R"("key":["web",1],"set":{"owner":"bo","token":"s3cr3t-2"}}]})");
  ASSERT_TRUE(browser.shows(revisions, "3|2|1"));
  EXPECT_EQ(browser.text(".fresh .diff tr"), R"(owner"ana"→"bo"|tokensecret)");

  browser.enter("[name=actor]", "cy");
  ASSERT_TRUE(browser.shows(revisions, "3"));
  EXPECT_EQ(browser.url(), url + "/#/timeline?actor=cy");
  browser.reload();
  ASSERT_TRUE(browser.shows(revisions, "3"));

  browser.click(".key");
  ASSERT_TRUE(browser.shows(revisions, "3|1"));
  EXPECT_EQ(browser.text(".state td"), R"("web"|1|"bo")");
  EXPECT_FALSE(contains(browser.text("body"), "s3cr3t"));

  browser.open(url + "/#/table?name=tasks");
  ASSERT_TRUE(browser.shows(".grid td:nth-child(4)", "bo|ana"));
  browser.enter("[name=at]", "1");
  ASSERT_TRUE(browser.shows(".grid td", "web / 1|1||ana||secret"));

  output({"trim", "--through", "2"});
  browser.reload();
  EXPECT_TRUE(browser.mentions(".problem", "trimmed"));
}

TEST_F(AuditPage, ShowsHtmlAsTextAndNumbersExactly) {
  const std::string html = "<img src=x onerror=document.title='ran'><b>&amp;#/?</b>";
  const std::string id = "9223372036854775807";
  apply(fmt::format(R"({{"type":"AddTask","actor":{0},"reason":{0},"ops":[{{"put":"tasks",)"
                    R"("row":{{"project":{0},"id":{1},"owner":"-9007199254740993"}}}}]}})",
                    program::json_string(html), id));
  add_failing_reconciler("<b>deploy", html);
  start();
  const auto expect_no_markup = [&] {
    EXPECT_EQ(browser.evaluate("return document.querySelectorAll('main img, main b').length"), "0");
    EXPECT_NE(browser.evaluate("return document.title"), R"("ran")");
  };

  browser.open(url);
  ASSERT_TRUE(browser.shows(".actor, .reason", html + '|' + html));
  const std::string values = fmt::format(R"("{}"|{}|"-9007199254740993")", html, id);
  EXPECT_EQ(browser.text("ins"), values);
  expect_no_markup();

  // The link finds the row only if its key has stayed exact.
  browser.click(".key");
  ASSERT_TRUE(browser.shows(".state td", values));
  EXPECT_EQ(browser.text("h1"), html + " / " + id);
  expect_no_markup();

  browser.click(".heading a");
  ASSERT_TRUE(browser.shows(".grid .key", html + " / " + id));
  expect_no_markup();

  browser.click("[data-section=consumers]");
  ASSERT_TRUE(browser.shows(".consumer strong, .error", "<b>deploy|" + html));
  expect_no_markup();
  add_tasks(1, 2);
  EXPECT_TRUE(browser.shows(".lag", "2 revisions behind"));

  EXPECT_EQ(browser.evaluate(R"(return import('./changes.js').then(({changeItem}) => changeItem(
                {op: 'update', table: 't', key: [1], diff: [{path: 'spec'}], diff_count: 1}, 1, true)
                .querySelector('td').textContent))"),
            R"("the same value, stored another way")");
  EXPECT_EQ(browser.evaluate("return performance.getEntriesByType('resource')"
                             ".filter((e) => !e.name.startsWith(location.origin)).length"),
            "0");
  EXPECT_TRUE(get("/").headers.at("Content-Security-Policy").starts_with("default-src 'none'"));
}

TEST_F(AuditPage, AsksForTheTokenAndThenPagesThroughTheLog) {
  add_tasks(1, 27);
  write_file(directory / "token", "open-sesame\n");
  start({"--token-file", directory / "token"});
  browser.open(url + "/#/timeline?table=tasks");
  browser.enter("#token", "wrong");
  ASSERT_TRUE(browser.shows(".problem", "That is not the token."));
  browser.enter("#token", "open-sesame");
  ASSERT_TRUE(browser.shows("li:last-child > .revision", "3"));
  EXPECT_EQ(browser.url(), url + "/#/timeline?table=tasks");

  browser.click(".more button");
  EXPECT_TRUE(browser.shows("li:nth-child(n+25) > .revision", "3|2|1"));
  browser.click("li:last-child > .revision");
  EXPECT_TRUE(browser.shows("h1, .key", "Revision 1|web / 1"));
}

}  // namespace
}  // namespace wakedb::testing
