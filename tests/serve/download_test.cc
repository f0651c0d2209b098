#include <fmt/format.h>

#include <csignal>
#include <tuple>

#include "serve/routes.h"
#include "serve/serve_fixture.h"

namespace wakedb::testing {
namespace {

class Downloads : public ServeTest {
 protected:
  /// Both formats of `target`, which has a query already, must be what the command prints.
  void expect_as_printed(const std::string& target, Words words) const {
    words.emplace_back("--json");
    EXPECT_EQ(body(target + "&format=json"), output(words)) << target;
    words.back() = "--csv";
    EXPECT_EQ(body(target + "&format=csv"), output(words)) << target;
  }

  void add_tasks_at_once(int count) const {
    std::string ops = put_task(0);
    for (int id = 1; id < count; ++id) ops += ',' + put_task(id, R"(,"owner":"a, \"b\"")");
    apply(transaction(ops));
  }

  serve::Site own_site() const { return {.database = Database::open(database), .max_streams = 1}; }
};

std::string whole_body(const serve::Response& response) {
  std::string text = response.body;
  while (const std::optional<std::string> piece = response.stream()) text += *piece;
  return text;
}

TEST_F(Downloads, EachIsWhatItsCommandPrints) {
  add_tasks_at_once(1500);
  add_tasks(1, 3, R"(,"owner":"=bo","token":"s3cr3t","tags":["x\ny"])");
  add_beats_table();
  apply(R"({"type":"AssignTask","actor":"ana","reason":"done",)"
        R"("ops":[{"delete":"tasks","key":["web",1]}]})");
  start();
  const std::vector<std::pair<std::string, Words>> cases{
      {"tables/tasks/rows?times", {"scan", "tasks"}},
      {"tables/tasks/rows?index=by_owner&prefix=%3D&reverse&at=3",
       {"scan", "tasks", "--index", "by_owner", "--prefix", "=", "--reverse", "--at", "3"}},
      {"tables/beats/rows?at=1", {"scan", "beats", "--at", "1"}},
      {"tables/tasks/history?key=web&key=1", {"history", "tasks", "web", "1"}},
      {"tables/tasks/history?key=web&key=1&field=tags&reverse",
       {"history", "tasks", "web", "1", "--field", "tags", "--reverse"}},
      {"log?diff", {"log"}},
      {"log?reverse&field=tags&to=3", {"log", "--reverse", "--field", "tags", "--to", "3"}},
      {"log?actor=nobody", {"log", "--actor", "nobody"}},
      {"log/1?diff", {"log", "--to", "1"}},
      {"log/5?diff", {"log", "--after", "4", "--to", "5"}}};
  for (const auto& [target, words] : cases) expect_as_printed("/v1/" + target, words);
}

TEST_F(Downloads, ErasedChangesAreAsTheCommandsPrintThem) {
  add_tasks(1, 2);
  add_tasks(1, 1, R"(,"owner":"bo")");
  output({"forget", "tasks", "web", "1", "--actor", "dpo", "--reason", "asked"});
  start();
  expect_as_printed("/v1/log?diff", {"log"});
  expect_as_printed("/v1/log/1?diff", {"log", "--to", "1"});
  expect_as_printed("/v1/tables/tasks/history?key=web&key=1", {"history", "tasks", "web", "1"});
}

TEST_F(Downloads, AFileHasASafeName) {
  start();
  const Answer rows = get("/v1/tables/tasks/rows?format=csv");
  EXPECT_EQ(rows.headers.at("Content-Disposition"), R"(attachment; filename="tasks-at-0.csv")");
  EXPECT_EQ(rows.headers.at("Content-Type"), "text/csv; charset=utf-8");
  EXPECT_EQ(get("/v1/tables/tasks/history?key=../%22%0D%0A&key=7&format=json")
                .headers.at("Content-Disposition"),
            R"(attachment; filename="tasks-______-7-history.jsonl")");
}

TEST_F(Downloads, ARefusalComesBeforeTheFirstByte) {
  add_tasks(1, 3);
  output({"trim", "--through", "2"});
  start();
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {"log?format=xml", 400, "csv or json"},
      {"log?format=csv&limit=5", 400, "limit"},
      {"log?format=csv&changes=5", 400, "changes"},
      {"log?format=csv&field=ownr", 400, "owner"},
      {"log?format=csv&after=1", 410, "trimmed"},
      {"log/2?format=csv", 410, "trimmed"},
      {"tables/tasks/rows?format=csv&at=1", 410, "trimmed"},
      {"tables/tasks/rows?format=csv&eq=web&prefix=1", 400, "prefix"},
      {"tables/tasks/history?format=csv&key=web", 400, "project, id"}};
  for (const auto& [target, status, part] : cases) {
    EXPECT_TRUE(refused(get("/v1/" + target), status, part)) << target;
  }
}

TEST_F(Downloads, OneComesInSmallPiecesAndTakesThePlaceOfAStream) {
  add_tasks_at_once(5000);
  serve::Site site = own_site();
  for (const char* target :
       {"/v1/tables/tasks/rows?format=json", "/v1/log?format=csv", "/v1/log/1?format=json"}) {
    const serve::Response response = serve::answer(site, own_request(target));
    ASSERT_EQ(response.status, 200) << response.body;
    EXPECT_EQ(serve::answer(site, own_request(target)).status, 503);
    int pieces = 0;
    for (std::optional piece = response.body; piece; piece = response.stream(), ++pieces) {
      EXPECT_LT(piece->size(), serve::piece_bytes + 1000);
    }
    EXPECT_GT(pieces, 2) << target;
  }
}

TEST_F(Downloads, ALongSearchDoesNotEndOne) {
  add_tasks(1, 9);
  add_tasks(1, 1, R"(,"owner":"bo")");
  add_tasks(10, 19);
  serve::Site site = own_site();
  site.most_searched = 2;
  for (const std::string order : {"", "&reverse"}) {
    EXPECT_EQ(
        whole_body(serve::answer(site, own_request("/v1/log?format=json&field=owner" + order))),
        output({"log", "--field", "owner"}));
  }
}

TEST_F(Downloads, OneThatATrimOvertakesIsBrokenOff) {
  add_bulky_tasks();
  start();
  RawClient client(url);
  client.send("GET /v1/log?format=json HTTP/1.1\r\nHost: localhost\r\n\r\n");
  const std::string head = client.take_through("\r\n\r\n").value();
  EXPECT_TRUE(head.starts_with("HTTP/1.1 200") && contains(head, "chunked")) << head;
  output({"trim", "--through", "39"});
  EXPECT_FALSE(client.read_all().ends_with("\r\n0\r\n\r\n"));
  server->signal(SIGTERM);
  EXPECT_TRUE(contains(server->wait().err, "trimmed"));
  server.reset();
}

TEST_F(Downloads, TheServersEndDoesNotPassForTheFilesEnd) {
  add_tasks_at_once(5000);
  std::stop_source stop;
  serve::Site site = own_site();
  site.stop = stop.get_token();
  const serve::Response response =
      serve::answer(site, own_request("/v1/tables/tasks/rows?format=json"));
  stop.request_stop();
  EXPECT_THROW(whole_body(response), Error);
}

}  // namespace
}  // namespace wakedb::testing
