// How the audit page finds rows, changes and times, and hands them over.

#include "serve/page_fixture.h"

namespace wakedb::testing {
namespace {

TEST_F(AuditPage, FindsRowsByEachPartOfAKeyOrAnIndex) {
  output({"migrate", "--schema", "-"}, read_file(data_path("cli/tasks.fbs")) + R"(
      enum State : byte { Open, Paid }
      table Bill (stored: "bills", primary_key: "id", index: "by_state=state,due") {
        id: long; state: State; due: long (time: "s");
      })");
  add_tasks(1, 130);
  apply(transaction(put_task(43210) + R"(,
      {"put":"tasks","row":{"project":"z / b","id":7}},
      {"put":"bills","row":{"id":7,"state":"Paid","due":"2026-03-01T20:00:00Z"}},
      {"put":"bills","row":{"id":8,"state":"Paid","due":"2026-03-02T00:00:00Z"}},
      {"put":"bills","row":{"id":43210,"state":"Open","due":"2026-03-01T00:00:00Z"}})"));
  start({}, {"env", "TZ=JST-9"});

  visit("table?name=bills");
  browser.enter("[name=eq]", "43210");
  ASSERT_TRUE(browser.shows(keys, "43210"));
  browser.enter("[name=eq]", "9");
  ASSERT_TRUE(browser.shows(".empty", "Nothing matches."));
  browser.click("[name=index] [value=by_state]");
  browser.click("select[name=eq] [value=Paid]");
  ASSERT_TRUE(browser.shows(keys, "7|8"));
  browser.enter("[name=to2]", "2026-03-02");
  ASSERT_TRUE(browser.shows(keys, "7"));

  visit("table?name=tasks");
  browser.enter("[name=eq2]", "5");
  ASSERT_TRUE(browser.mentions(".problem", "first say what project is"));
  browser.enter("[name=eq]", R"("z / b" / 7)");
  ASSERT_TRUE(browser.shows(keys, R"("z / b" / 7)"));
  browser.enter("[name=eq]", "web / 43210");
  ASSERT_TRUE(browser.shows(keys, "web / 43210"));
  browser.click(".part:nth-child(2) [value='in range']");
  browser.enter("[name=from2]", "9");
  browser.enter("[name=to2]", "11");
  ASSERT_TRUE(browser.shows(keys, "web / 9|web / 10"));
  browser.reload();
  ASSERT_TRUE(browser.shows(keys, "web / 9|web / 10"));
  EXPECT_EQ(browser.download(".export .csv"),
            output({"scan", "tasks", "--eq", "web", "--from", "9", "--to", "11", "--csv"}));

  // A download has the rows that are not loaded too, and Back finds those that were.
  visit("table?name=tasks&prefix=we");
  ASSERT_TRUE(lists(100, keys));
  EXPECT_EQ(browser.download(".export .json"), output({"scan", "tasks", "--prefix", "we"}));
  browser.click(".more button");
  browser.click("tr:nth-child(120) .key");
  ASSERT_TRUE(browser.shows(".state td", R"("web"|120)"));
  browser.back();
  EXPECT_TRUE(lists(131, keys));
  EXPECT_TRUE(browser.reaches("document.querySelector('.scroller').scrollTop > 0"));
}

TEST_F(AuditPage, SearchesALongHistoryToItsEndAndSaysWhereItIsTrimmed) {
  std::string lines = transaction(put_task(1)) + R"({"type":"AssignTask","actor":"ana","ops":[)" +
                      put_task(1, R"(,"slug":"rare")") + "]}\n";
  for (int beat = 0; beat < 60'000; ++beat) {
    lines += transaction(put_task(1, fmt::format(R"(,"slug":"rare","owner":"{}")", beat)));
  }
  output({"apply", "-", "--buffered"}, lines);
  start();
  visit("timeline");
  ASSERT_TRUE(lists(25, revisions));
  browser.evaluate(R"(
      window.said = '';
      const main = document.querySelector('main');
      new MutationObserver(() => said += main.querySelector('.more').textContent +
                                         (main.querySelector('.empty') ? 'EMPTY' : ''))
          .observe(main, {subtree: true, childList: true});)");
  browser.enter("[name=actor]", "ana");
  ASSERT_TRUE(browser.shows(revisions, "2"));
  EXPECT_TRUE(contains(browser.evaluate("return said"), "Searching"));
  EXPECT_FALSE(contains(browser.evaluate("return said"), "EMPTY"));

  visit("row?table=tasks&key=web&key=1");
  browser.enter("[name=field]", "slug");
  ASSERT_TRUE(browser.shows(revisions, "2"));

  visit("timeline?to=150");
  ASSERT_TRUE(browser.shows("li:last-child > .revision", "126"));
  output({"trim", "--through", "125"});
  browser.click(".more button");
  ASSERT_TRUE(browser.reaches("document.querySelector('.more button').hidden"));
  EXPECT_TRUE(browser.shows(".note", "The log is trimmed through revision 125."));
  EXPECT_TRUE(lists(25, revisions));

  visit("transaction?revision=120");
  EXPECT_TRUE(browser.mentions(".problem", "Revision 120 was trimmed."));
}

TEST_F(AuditPage, ReadsTimesInUtcAndKeepsWhatIsBeingTyped) {
  apply(assignment("ana", 1, "bo"));
  start({}, {"env", "TZ=JST-9"});
  visit("timeline");
  ASSERT_TRUE(browser.shows(revisions, "1"));
  const std::string printed = browser.text("time");
  ASSERT_TRUE(printed.ends_with(" UTC"));

  const int entries = std::stoi(browser.evaluate("return history.length"));
  browser.click("[name=actor]");
  browser.type("ana\t2020-12-29T13:20:59Z\n");
  ASSERT_TRUE(browser.reaches("location.hash.includes('after')"));
  EXPECT_EQ(browser.url(), url + "/#/timeline?actor=ana&after=2020-12-29T13%3A20%3A59Z");
  EXPECT_EQ(browser.evaluate("return history.length"), std::to_string(entries + 2));
  browser.back();
  EXPECT_TRUE(browser.reaches("document.querySelector('[name=after]').value === ''"));

  // A card's time includes that card, with or without the zone, and so does its day.
  for (const std::string& time : {printed, printed.substr(0, 19), printed.substr(0, 10)}) {
    visit("table?name=tasks&at=0");
    ASSERT_TRUE(browser.shows(".empty", "There are no rows."));
    browser.enter("[name=at]", time);
    ASSERT_TRUE(browser.shows(keys, "web / 1")) << time;
  }
  browser.enter("[name=at]", "teatime");
  ASSERT_TRUE(browser.mentions(".problem", "is not a time"));

  // A bound in the future admits new commits, or leaves them out.
  visit("timeline");
  ASSERT_TRUE(browser.shows(revisions, "1"));
  browser.evaluate(R"(
      const picker = document.querySelector('[name=to] + .picker');
      picker.value = '2200-01-01T21:30:05';
      picker.dispatchEvent(new Event('change', {bubbles: true}));)");
  EXPECT_EQ(browser.url(), url + "/#/timeline?to=2200-01-01+21%3A30%3A05+UTC");
  ASSERT_TRUE(browser.shows(revisions, "1"));
  apply(assignment("ana", 2, "bo"));
  ASSERT_TRUE(browser.shows(revisions, "2|1"));
  visit("timeline?after=2200-01-01");
  ASSERT_TRUE(browser.shows(".empty", "Nothing matches."));
  apply(assignment("ana", 3, "bo"));
  ASSERT_TRUE(browser.reaches("document.querySelector('.export .csv').href.includes('to=3')"));
  EXPECT_EQ(browser.text(revisions), "");
  EXPECT_EQ(browser.text(".empty"), "Nothing matches.");
}

TEST_F(AuditPage, OverTlsItDownloadsWithTheTokenAndAsksForANewOne) {
  const std::string certificate = directory / "certificate.pem";
  const std::string key = directory / "key.pem";
  ASSERT_EQ(run({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                 "-nodes", "-subj", "/CN=127.0.0.1", "-keyout", key, "-out", certificate})
                .exit_code,
            0);
  const std::string token = directory / "token";
  const Words options{"--tls-cert", certificate, "--tls-key", key, "--token-file", token};
  write_file(token, "first\n");
  add_tasks(1, 30, R"(,"token":"s3cr3t")");
  apply(assignment("ana", 1, "a, b"));
  output({"revert", "--revision", "31", "--as-type", "AssignTask", "--as", "cy"});
  start(options);
  ASSERT_TRUE(url.starts_with("https://"));
  visit("timeline");
  browser.enter("#token", "first");
  ASSERT_TRUE(browser.shows(".reverts", "Reverts revision 31"));
  EXPECT_EQ(browser.download(".export .json"), output({"log"}));

  browser.click(".reverts a");
  ASSERT_TRUE(browser.shows(revisions, "31"));
  EXPECT_EQ(browser.download(".export .csv"),
            output({"log", "--after", "30", "--to", "31", "--csv"}));
  browser.click(".key");
  browser.enter("[name=field]", "owner");
  ASSERT_TRUE(browser.shows(revisions, "32|31"));
  EXPECT_EQ(browser.download(".export .csv"),
            output({"history", "tasks", "web", "1", "--field", "owner", "--csv"}));

  browser.evaluate(R"(
      const real = fetch;
      window.fetch = async (url, options) => {
        if (!url.includes('format=json')) return real(url, options);
        return new Response(new ReadableStream({pull: (stream) => stream.error(new Error())}));
      };)");
  browser.click(".export .json");
  EXPECT_TRUE(browser.shows(".export .problem", "The download broke off, so nothing was saved."));

  stop();
  browser.click(".export .csv");
  EXPECT_TRUE(browser.shows(".export .problem", "The server does not answer."));
  write_file(token, "second\n");
  start_again(options);
  ASSERT_TRUE(browser.reaches("document.activeElement.id === 'token'"));
  EXPECT_EQ(browser.text(".timeline, .state, .problem"), "");
  browser.type("second\n");
  EXPECT_TRUE(browser.shows(revisions, "32|31"));
}

TEST_F(AuditPage, ThePauseButtonStandsBesideTheLastFilterAtAnyWidth) {
  start();
  visit("timeline");
  ASSERT_TRUE(browser.shows(".pause", "Pause"));
  for (const int width : {1400, 1080, 560}) {
    browser.resize(width, 800);
    EXPECT_TRUE(
        browser.reaches("document.querySelector('.pause').getBoundingClientRect().top < "
                        "document.querySelector('[name=to]').getBoundingClientRect().bottom"))
        << width;
  }
}

}  // namespace
}  // namespace wakedb::testing
