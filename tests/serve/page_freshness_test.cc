// What the audit page shows is current, or else it says so.

#include <wakedb/reconciler.h>

#include <csignal>

#include "serve/page_fixture.h"

namespace wakedb::testing {
namespace {

TEST_F(AuditPage, OutlastsAServerThatStopsHangsOrIsRestored) {
  add_tasks(1, 2);
  const std::string backup = directory / "backup";
  output({"backup", backup});
  apply(assignment("lost", 3, "bo"));
  start();
  visit("timeline");
  ASSERT_TRUE(browser.shows(revisions, "3|2|1"));

  stop();
  browser.click("[data-section=table]");
  ASSERT_TRUE(browser.shows(".status.lost", "not updating"));
  EXPECT_TRUE(browser.mentions(".notice", "does not answer"));
  start_again();
  ASSERT_TRUE(browser.shows(".sidebar a", "projects|tasks"));
  browser.click(".sidebar [href$=tasks]");
  ASSERT_TRUE(browser.shows(keys, "web / 1|web / 2|web / 3"));
  ASSERT_TRUE(browser.shows(".status.live, .notice", "revision 3"));

  visit("timeline");
  ASSERT_TRUE(browser.shows(revisions, "3|2|1"));
  server->signal(SIGSTOP);
  EXPECT_TRUE(browser.shows(".status.lost", "not updating"));
  server->signal(SIGCONT);
  ASSERT_TRUE(browser.shows(".status.live", "revision 3"));

  stop();
  database = backup;
  apply(assignment("other", 4, "cy") + assignment("other", 5, "cy"));
  start_again();
  ASSERT_TRUE(browser.mentions(".notice.restart", "another history"));
  EXPECT_TRUE(browser.shows(".actor", "other|other"));
  // What Back would have shown is of the old history too.
  browser.back();
  EXPECT_TRUE(browser.shows(keys, "web / 1|web / 2|web / 4|web / 5"));
}

TEST_F(AuditPage, ShowsAChangeOrSaysThatThereIsOne) {
  std::string lines;
  for (int turn = 1; turn <= 20; ++turn) lines += assignment("ana", 1, std::to_string(turn));
  apply(lines);
  start();
  visit("row?table=tasks&key=web&key=1");
  ASSERT_TRUE(lists(20, revisions));
  browser.evaluate("scrollTo(0, 500)");
  apply(assignment("ana", 1, "new"));
  ASSERT_TRUE(browser.shows(".state td", R"("web"|1|"new")"));
  ASSERT_TRUE(
      browser.shows(".status.behind, .news span", "revision 21|There are newer transactions."));
  EXPECT_TRUE(lists(20, revisions));
  browser.click(".news button");
  ASSERT_TRUE(lists(21, revisions));

  visit("table?name=tasks");
  ASSERT_TRUE(browser.shows(".grid td:nth-child(4)", "new"));
  apply(assignment("ana", 1, "newer"));
  ASSERT_TRUE(browser.shows(".news span", "This table has changed since revision 21."));
  browser.click(".news button");
  ASSERT_TRUE(browser.shows(".grid td:nth-child(4), .news", "newer"));
  add_beats_table();
  ASSERT_TRUE(browser.shows(".sidebar a", "beats|projects|tasks"));

  // No transaction of this row's history tells of the erasure.
  visit("row?table=tasks&key=web&key=1");
  ASSERT_TRUE(lists(22, revisions));
  output({"forget", "tasks", "web", "1", "--actor", "dpo", "--reason", "asked"});
  ASSERT_TRUE(browser.shows(".note", "This row's history before revision 22 was erased."));
  EXPECT_EQ(browser.text("del"), "");
  for (const char* view : {"table?name=tasks&at=5", "row?table=tasks&key=web&key=1&at=5"}) {
    visit(view);
    EXPECT_TRUE(browser.shows(
        ".warning", "Rows whose past was erased, most recently in revision 24, are left out."));
  }
}

TEST_F(AuditPage, FiltersTheTimelineByFieldAndDropsARowsChangesWhenTheyExpire) {
  add_beats_table();
  apply(assignment("ana", 1, "bo") + transaction(put_task(2)));
  start();
  visit("timeline");
  browser.enter("[name=field]", "owner");
  ASSERT_TRUE(browser.shows(revisions, "2"));

  // A consumer holds the change until the page has shown it.
  output({"log", "--consumer", "holder"});
  apply(transaction(put_beat(1, "up")));
  visit("row?table=beats&key=1");
  ASSERT_TRUE(browser.shows(revisions, "4"));
  output({"consumers", "--drop", "holder"});
  expire_beats_through(4);
  ASSERT_TRUE(browser.shows(".note", "The changes to beats have expired through revision 4."));
  EXPECT_TRUE(lists(0, revisions));
}

TEST_F(AuditPage, KeepsConsumersCurrentAndTheirFailuresReadable) {
  add_tasks(1, 105);
  Reconciler reconciler(
      Database::open(database),
      {.name = "dns",
       .topics = {"Task"},
       .reconcile =
           [](const std::string&) {
             return Outcome::retry("there is no route to the name server");
           },
       .backoff = {.first = std::chrono::hours(1), .longest = std::chrono::hours(1)}});
  ASSERT_TRUE(reconciler.wait_attempted(Process::patience));
  start();
  visit("consumers");
  ASSERT_TRUE(lists(100, ".retry time"));
  browser.evaluate("Date.now = () => Date.parse('2200-01-01')");
  ASSERT_TRUE(browser.shows("tr:first-child .retry", "due now"));

  browser.click(".consumer .more button");
  ASSERT_TRUE(lists(105, ".error"));
  reconciler.stop();
  add_tasks(106, 107);
  EXPECT_TRUE(
      browser.shows(".lag, tr:first-child .retry", "2 revisions behind|once it runs again"));
  EXPECT_TRUE(lists(105, ".error"));

  browser.resize(390, 800);
  EXPECT_TRUE(browser.reaches(
      "innerWidth < 600 && document.querySelector('.error').offsetWidth > innerWidth * 0.75"));
}

}  // namespace
}  // namespace wakedb::testing
