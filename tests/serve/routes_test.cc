#include "serve/routes.h"

#include <fmt/format.h>
#include <wakedb/reconciler.h>

#include <tuple>

#include "cli/manual.h"
#include "program/json_parts.h"
#include "serve/serve_fixture.h"
#include "support/manual_clock.h"

namespace wakedb::testing {
namespace {

/// The revisions on each page of a list of transactions.
std::vector<Words> pages_of(serve::Site& site, const std::string& target) {
  std::vector<Words> pages;
  for (std::string next; next != "null";) {
    const std::string cursor = next.empty() ? "" : "&cursor=" + program::json_unquoted(next);
    const std::string page = serve::answer(site, own_request(target + cursor)).body;
    pages.push_back(members(elements(member(page, "transactions")), "revision"));
    next = member(page, "next");
  }
  return pages;
}

class Routes : public ServeTest {
 protected:
  Routes() { start(); }

  void assign(int id, std::string_view owner, std::string_view actor = "ana") const {
    apply(fmt::format(
        R"({{"type":"AssignTask","actor":"{}","ops":[{{"patch":"tasks","key":["web",{}],)"
        R"("set":{{"owner":"{}"}}}}]}})",
        actor, id, owner));
  }

  Words revisions(const std::string& target) const {
    return members(all_pages(target, "transactions"), "revision");
  }
};

TEST_F(Routes, StatusAndSchemaDescribeTheDatabase) {
  add_tasks(1, 3);
  output({"trim", "--through", "1"});
  const std::string status = body("/v1/status");
  EXPECT_EQ(member(status, "revision"), "3");
  EXPECT_EQ(member(status, "floor"), "1");
  const std::string schema = body("/v1/schema");
  EXPECT_EQ(member(schema, "types"), R"(["AddTask","AssignTask"])");
  EXPECT_EQ(elements(member(schema, "tables")).at(0),
            R"({"name":"projects","topic":null,"key":["name"],)"
            R"("key_parts":[{"name":"name","type":"string"}],)"
            R"("fields":[{"name":"name","secret":false,"type":"string"},)"
            R"({"name":"pin","secret":true,"type":"integer"}],"indexes":[]})");
}

TEST_F(Routes, TheSchemaGivesTheTypeOfEachFieldAndPart) {
  const Schema schema = Schema::parse(R"(
    include "wakedb.fbs";
    enum Size: byte { small, large }
    table Place { open: bool; }
    table Box (stored: "boxes", primary_key: "size,made", index: "by_all=place.open,sizes") {
      size: Size; made: long (time: "ms"); sizes: [Size]; place: Place;
      weight: double; photo: [ubyte]; notes: string (json);
    })");
  serve::Site site{.database = Database::create(directory / "boxes", schema)};
  const std::string table =
      elements(member(serve::answer(site, own_request("/v1/schema")).body, "tables")).at(0);
  const Words fields = elements(member(table, "fields"));
  EXPECT_EQ(members(fields, "type"), (Words{R"("enum")", R"("integer")", R"("enum")", R"("object")",
                                            R"("float")", R"("bytes")", R"("json")"}));
  EXPECT_EQ(members(fields, "vector"), (Words{"", "", "true", "", "", "", ""}));
  EXPECT_EQ(member(table, "key_parts"),
            R"([{"name":"size","type":"enum","values":["small","large"]},)"
            R"({"name":"made","type":"integer","time":"ms"}])");
  EXPECT_EQ(members(elements(member(table, "indexes")), "parts"),
            Words{R"([{"name":"place.open","type":"bool"},)"
                  R"({"name":"sizes","type":"enum","values":["small","large"]}])"});
}

TEST_F(Routes, TheSchemaLeavesDeprecatedFieldsOut) {
  std::string schema = read_file(data_path("cli/tasks.fbs"));
  schema.insert(schema.find("pin: int (secret);") + 18, " old: int (deprecated); last: int;");
  output({"migrate", "--schema", "-"}, schema);
  const std::string projects = elements(member(body("/v1/schema"), "tables")).at(0);
  EXPECT_EQ(members(elements(member(projects, "fields")), "name"),
            (Words{R"("name")", R"("pin")", R"("last")"}));
}

TEST_F(Routes, TheManualsRequestsAreAnswered) {
  add_tasks(7, 7, R"(,"owner":"ana")");
  int count = 0;
  for (const std::string& line : shell_lines(read_page("docs/serve.md"))) {
    if (!line.starts_with("curl ")) continue;
    const std::size_t start = line.find("/v1/");
    const std::string target = line.substr(start, line.rfind('\'') - start);
    const std::string answer =
        target.starts_with("/v1/event/stream?")
            ? StreamClient(url, target.substr(target.find('?') + 1)).frame().value()
            : body(target);
    EXPECT_TRUE(contains(answer, R"({"project":"web","id":7,"owner":"ana"})")) << line;
    ++count;
  }
  EXPECT_GE(count, 2);
}

TEST_F(Routes, ARowIsReadNowOrAtARevision) {
  add_tasks(1, 1);
  assign(1, "bo");
  EXPECT_EQ(body("/v1/tables/tasks/row?key=web&key=1"),
            R"({"revision":2,"key":["web",1],"row":{"project":"web","id":1,"owner":"bo"},)"
            R"("created":1,"modified":2})"
            "\n");
  EXPECT_EQ(member(body("/v1/tables/tasks/row?key=web&key=1&at=1"), "row"),
            R"({"project":"web","id":1})");
  EXPECT_TRUE(refused(get("/v1/tables/tasks/row?key=web&key=1&at=0"), 404, "web/1"));
}

TEST_F(Routes, AKeyMayRepeatAPartAndHoldAnyText) {
  apply(transaction(R"({"put":"tasks","row":{"project":"7","id":7}},)"
                    R"({"put":"tasks","row":{"project":"a/b &=+?é","id":-9223372036854775808}})"));
  EXPECT_EQ(member(body("/v1/tables/tasks/row?key=7&key=7"), "key"), R"(["7",7])");
  EXPECT_EQ(member(body("/v1/tables/tasks/row?key=a%2Fb+%26%3D%2B%3F%C3%A9"
                        "&key=-9223372036854775808"),
                   "key"),
            R"(["a/b &=+?é",-9223372036854775808])");
}

TEST_F(Routes, PagesOfAnySizeGiveWhatScanGives) {
  std::string ops;
  for (int id = 0; id < 14; ++id) {
    ops += fmt::format(
        R"({}{{"put":"tasks","row":{{"project":"{}","id":{},"owner":"o{}","tags":["t{}","u"]}}}})",
        id == 0 ? "" : ",", std::string(static_cast<std::size_t>(id * id % 5), 'p'), id - 5, id % 3,
        id % 2);
  }
  apply(transaction(ops));
  const std::map<std::string, Words> scans{
      {"", {}},
      {"&eq=p&from=-2", {"--eq", "p", "--from", "-2"}},
      {"&prefix=p&to=q", {"--prefix", "p", "--to", "q"}},
      {"&eq=p&eq=1", {"--eq", "p", "--eq", "1"}},
      {"&index=by_tag", {"--index", "by_tag"}},
      {"&index=by_owner&eq=o1", {"--index", "by_owner", "--eq", "o1"}}};
  for (auto [query, words] : scans) {
    words.insert(words.begin(), {"scan", "tasks"});
    for (const bool reverse : {false, true}) {
      if (reverse) words.emplace_back("--reverse");
      const Words expected = lines_of(output(words));
      ASSERT_FALSE(expected.empty()) << query;
      for (const int limit : {1, 2, 4, 14}) {
        const std::string target =
            fmt::format("/v1/tables/tasks/rows?limit={}&reverse={}{}", limit, reverse, query);
        EXPECT_EQ(members(all_pages(target, "rows"), "row"), expected) << target;
      }
    }
  }
}

TEST_F(Routes, LaterPagesOfRowsAreOfTheFirstOnesRevision) {
  add_tasks(1, 3);
  const std::string cursor =
      program::json_unquoted(member(body("/v1/tables/tasks/rows?limit=2"), "next"));
  apply(transaction(R"({"delete":"tasks","key":["web",3]},)" + put_task(0) + ',' + put_task(4)));
  const std::string page = body("/v1/tables/tasks/rows?cursor=" + cursor);
  EXPECT_EQ(members(elements(member(page, "rows")), "key"), Words{R"(["web",3])"});
  output({"trim", "--through", "4"});
  EXPECT_TRUE(refused(get("/v1/tables/tasks/rows?cursor=" + cursor), 410, "trimmed"));
}

TEST_F(Routes, APageByAnIndexGoesOnAfterItsLastRowDespiteWrites) {
  add_tasks(1, 4, R"(,"owner":"bo")");
  const std::string target = "/v1/tables/tasks/rows?index=by_owner&limit=2";
  const std::string cursor = program::json_unquoted(member(body(target), "next"));
  assign(2, "zoe");
  assign(3, "al");
  const std::string page = body(target + "&cursor=" + cursor);
  EXPECT_EQ(members(elements(member(page, "rows")), "key"),
            (Words{R"(["web",3])", R"(["web",4])"}));
  EXPECT_EQ(member(page, "next"), "null");
}

TEST_F(Routes, RunningOutOfSnapshotsIs503) {
  serve::Site site{.database = Database::open(database)};
  std::vector<Snapshot> held;
  serve::Response response;
  for (int id = 0; response.status == 200 && id < 5000; ++id) {
    try {
      held.push_back(site.database.snapshot());
    } catch (const Error&) {
      response = serve::answer(site, own_request("/v1/status"));
    }
  }
  EXPECT_EQ(response.status, 503) << response.body;
  EXPECT_EQ(member(response.body, "code"), R"("busy")");
}

TEST_F(Routes, APageOfLargeItemsEndsEarly) {
  add_bulky_tasks();
  EXPECT_LT(elements(member(body("/v1/tables/tasks/rows"), "rows")).size(), 40U);
  EXPECT_EQ(all_pages("/v1/tables/tasks/rows?limit=100", "rows").size(), 40U);
  EXPECT_EQ(revisions("/v1/log?reverse").size(), 40U);
}

TEST_F(Routes, TheLogIsFilteredAndPagedInBothDirections) {
  add_tasks(1, 2);
  assign(1, "bo");
  add_tasks(3, 22);
  assign(2, "bo", "cy");
  assign(1, "di");
  const std::map<std::string, Words> cases{{"type=AssignTask", {"3", "24", "25"}},
                                           {"actor=ana", {"3", "25"}},
                                           {"actor=ana&actor=cy&after=3", {"24", "25"}},
                                           {"after=1&to=4", {"2", "3", "4"}},
                                           {"after=23&to=99", {"24", "25"}},
                                           {"after=5&to=2", {}},
                                           {"to=2000-01-01T00:00:00Z", {}},
                                           {"field=owner&field=slug", {"3", "24", "25"}},
                                           {"table=projects", {}}};
  for (const auto& [query, expected] : cases) {
    for (const int limit : {1, 2, 100}) {
      const std::string target = fmt::format("/v1/log?{}&limit={}", query, limit);
      EXPECT_EQ(revisions(target), expected) << target;
      EXPECT_EQ(revisions(target + "&reverse"), Words(expected.rbegin(), expected.rend()));
    }
  }
  std::string printed = output({"log", "--after", "24"});
  printed.replace(printed.size() - 2, 2, R"(,"change_count":1})");
  EXPECT_EQ(all_pages("/v1/log?after=24", "transactions"), Words{printed});
}

TEST_F(Routes, ALongSearchOfTheLogEndsAPageAndGoesOnInTheNext) {
  add_tasks(1, 5);
  assign(1, "bo");
  add_tasks(6, 10);
  serve::Site site{.database = Database::open(database), .most_searched = 4};
  for (const std::string target : {"/v1/log?actor=ana", "/v1/log?actor=ana&reverse&limit=3"}) {
    EXPECT_EQ(pages_of(site, target), (std::vector<Words>{{}, {"6"}, {}})) << target;
  }
}

TEST_F(Routes, ALargeTransactionsChangesArePaged) {
  apply(transaction(put_task(1) + ',' + put_task(2) + ',' + put_task(3)));
  const std::string listed = all_pages("/v1/log?changes=2", "transactions").at(0);
  EXPECT_EQ(elements(member(listed, "changes")).size(), 2U);
  EXPECT_EQ(member(listed, "change_count"), "3");
  EXPECT_EQ(all_pages("/v1/log/1?limit=2", "changes"),
            elements(member(output({"log"}), "changes")));
}

TEST_F(Routes, AHistoryHasOneRowsChangesWithTheirDiffs) {
  add_tasks(1, 2);
  assign(1, "bo");
  assign(2, "bo");
  assign(1, "di");
  apply(transaction(R"({"delete":"tasks","key":["web",1]})"));
  const std::string target = "/v1/tables/tasks/history?key=web&key=1";
  EXPECT_EQ(revisions(target + "&limit=3"), (Words{"1", "3", "5", "6"}));
  EXPECT_EQ(revisions(target + "&limit=1&reverse&after=1&to=5"), (Words{"5", "3"}));
  const std::string found = all_pages(target + "&after=4&diff", "transactions").at(0);
  EXPECT_EQ(members(elements(member(found, "changes")), "diff"),
            Words{R"([{"path":"owner","before":"bo","after":"di"}])"});
  EXPECT_EQ(revisions("/v1/tables/tasks/history?key=web&key=9"), Words());
}

TEST_F(Routes, AHistoryIsFilteredAndItsSearchIsBoundedByTheRowsOwnChanges) {
  std::string lines;
  for (int step = 1; step <= 11; ++step) {
    const std::string more =
        fmt::format(R"(,"slug":"s{}"{})", step, step < 6 ? "" : R"(,"owner":"bo")");
    lines += transaction(put_task(1, more)) + transaction(put_task(100 + step));
  }
  apply(lines);
  serve::Site site{.database = Database::open(database), .most_searched = 4};
  const std::string history = "/v1/tables/tasks/history?key=web&key=1";
  for (const char* order : {"", "&reverse"}) {
    EXPECT_EQ(pages_of(site, history + "&field=owner" + order),
              (std::vector<Words>{{}, {"11"}, {}}));
  }
  assign(1, "cy", "di");
  EXPECT_EQ(revisions(history + "&field=owner&limit=1"), (Words{"11", "23"}));
  EXPECT_EQ(revisions(history + "&field=owner&limit=1&reverse"), (Words{"23", "11"}));
  EXPECT_EQ(revisions(history + "&type=AssignTask"), Words{"23"});
  EXPECT_EQ(revisions(history + "&actor=di&actor=ed"), Words{"23"});
}

TEST_F(Routes, ARetryTimeThatHasPassedIsMarked) {
  add_tasks(1, 1);
  Reconciler reconciler(Database::open(database),
                        {.name = "deploy", .topics = {"Task"}, .reconcile = [](const std::string&) {
                           return Outcome::retry("down");
                         }});
  ASSERT_TRUE(reconciler.wait_attempted(Process::patience));
  reconciler.stop();
  ManualClock clock;
  serve::Site site{.database = Database::open(database, {.read_only = true, .clock = &clock})};
  const Time retry =
      consumer_status(site.database, "deploy").value().failures.at(0).retry_at.value();
  clock.skew(retry - ManualClock::start);
  const auto overdue = [&] {
    const std::string consumer = serve::answer(site, own_request("/v1/consumers/deploy")).body;
    return members(elements(member(consumer, "failures")), "overdue");
  };
  EXPECT_EQ(overdue(), Words{""});
  clock.advance(std::chrono::hours(1));
  EXPECT_EQ(overdue(), Words{"true"});
}

TEST_F(Routes, ConsumersAndTheirFailuresArePaged) {
  add_tasks(1, 3);
  output({"events", "--consumer", "audit", "--to", "1"});
  add_failing_reconciler("deploy", "no route to host");
  const Words consumers = all_pages("/v1/consumers?limit=1", "consumers");
  EXPECT_EQ(members(consumers, "name"), (Words{R"("audit")", R"("deploy")"}));
  EXPECT_EQ(member(consumers.at(0), "lag"), "2");
  EXPECT_EQ(members(consumers, "failure_count"), (Words{"0", "3"}));
  const Words failures = all_pages("/v1/consumers/deploy?limit=2", "failures");
  EXPECT_EQ(members(failures, "key"), (Words{R"("web/1")", R"("web/2")", R"("web/3")"}));
  EXPECT_EQ(member(failures.at(0), "error"), R"("no route to host")");
}

TEST_F(Routes, MetricsTellOfTheLogTheTablesAndTheConsumers) {
  add_tasks(1, 3);
  add_failing_reconciler(R"(a"b\c)", "down");
  add_tasks(4, 4);
  EXPECT_EQ(metric("revision"), "4");
  EXPECT_EQ(metric(R"(table_rows{table="tasks"})"), "4");
  EXPECT_EQ(metric(R"(consumer_lag_revisions{consumer="a\"b\\c"})"), "1");
  EXPECT_EQ(metric(R"(consumer_failing_keys{consumer="a\"b\\c"})"), "3");
  EXPECT_TRUE(contains(body("/metrics"), "# TYPE wakedb_http_requests_total counter\n"));
}

TEST_F(Routes, AMistakeIsRefusedByName) {
  add_tasks(1, 3);
  output({"trim", "--through", "2"});
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {"/nothing", 404, "route"},
      {"/v1/nothing", 404, "route"},
      {"/v1/tables/tusks/rows", 404, "tasks"},
      {"/v1/tables/tusks/history?key=1", 404, "tasks"},
      {"/v1/tables/tasks/rows?limt=1", 400, "limit"},
      {"/v1/tables/tasks/rows?limit=0", 400, "1 to 1000"},
      {"/v1/tables/tasks/rows?limit=1001", 400, "1 to 1000"},
      {"/v1/tables/tasks/rows?reverse=maybe", 400, "reverse"},
      {"/v1/tables/tasks/rows?cursor=abc", 400, "cursor"},
      {"/v1/tables/tasks/rows?index=by_ownr", 400, "by_owner"},
      {"/v1/tables/tasks/rows?eq=web&eq=x", 400, "id"},
      {"/v1/tables/tasks/rows?eq=web&eq=1&from=2", 400, "no field is left for from"},
      {"/v1/tables/tasks/rows?at=9", 404, "9"},
      {"/v1/tables/tasks/rows?at=1", 410, "trimmed"},
      {"/v1/tables/tasks/row?key=web", 400, "project, id"},
      {"/v1/log?after=1", 410, "trimmed"},
      {"/v1/log?after=1&reverse&limit=1", 410, "trimmed"},
      {"/v1/log?after=9", 409, "9"},
      {"/v1/log?after=3&table=tusks", 400, "tasks"},
      {"/v1/log?after=3&field=ownr", 400, "owner"},
      {"/v1/tables/tasks/history?key=web&key=9&field=ownr", 400, "owner"},
      {"/v1/log/2", 410, "trimmed"},
      {"/v1/log/1", 410, "revision 1 is gone"},
      {"/v1/log/4", 404, "4"},
      {"/v1/consumers/nobody", 404, "nobody"}};
  for (const auto& [target, status, part] : cases) {
    EXPECT_TRUE(refused(get(target), status, part)) << target;
  }
}

}  // namespace
}  // namespace wakedb::testing
