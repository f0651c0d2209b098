#include <fmt/format.h>

#include <deque>

#include "serve/routes.h"
#include "serve/serve_fixture.h"
#include "support/manual_clock.h"
#include "support/nomad.h"

namespace wakedb::testing {
namespace {

class NomadOverHttp : public ServeTest {
 protected:
  NomadOverHttp() : ServeTest("nomad/orchestrator.fbs") {
    output({"apply", data_path("nomad/transactions.jsonl")});
    start();
  }
};

TEST_F(NomadOverHttp, TheStreamGivesNomadsEvents) {
  StreamClient client(url, "namespace=*");
  EXPECT_EQ(client.line(), "{}");
  const Words printed = lines_of(output({"events"}));
  const Words expected = read_lines(data_path("nomad/events.jsonl"));
  for (std::size_t line = 0; line < expected.size(); ++line) {
    const std::string frame = without_position(client.frame().value());
    EXPECT_TRUE(same_events(frame, expected[line])) << "line " << line + 1;
    EXPECT_EQ(frame, printed.at(line));
  }
}

TEST_F(NomadOverHttp, EveryQueryGetsNomadsAnswer) {
  ASSERT_EQ(nomad_queries().size(), 13U);
  std::deque<StreamClient> clients;
  for (const NomadQuery& query : nomad_queries()) {
    StreamClient& client = clients.emplace_back(url, query.text);
    Words frames;
    while (hits_in(frames).size() < query.answer.size()) frames.push_back(client.frame().value());
    EXPECT_EQ(hits_in(frames), query.answer) << query.text;
  }
  stop();
  for (StreamClient& client : clients) EXPECT_EQ(client.frame(), std::nullopt);
}

class EventStream : public ServeTest {
 protected:
  EventStream() { start(); }

  void add_with_index(int id, int index) const {
    apply(fmt::format(R"({{"type":"AddTask","index":{},"ops":[{}]}})", index, put_task(id)));
  }

  std::string first_revision(const std::string& query) const {
    return member(StreamClient(url, "namespace=web&" + query).frame().value(), "Revision");
  }
};

TEST_F(EventStream, BeginsAtTheIndexOrElseAtTheOldestFrame) {
  add_tasks(1, 5);
  for (const char* query : {"", "index=", "index=0", "index=1", "region=global&stale"}) {
    EXPECT_EQ(first_revision(query), "1") << query;
  }
  EXPECT_EQ(first_revision("index=5"), "5");
  EXPECT_EQ(first_revision("after=3"), "4");
  EXPECT_EQ(first_revision("topic=Task%3Aweb%2F2"), "2");
}

TEST_F(EventStream, AnIndexPastTheHeadWaits) {
  add_tasks(1, 2);
  StreamClient next(url, "namespace=web&index=3");
  StreamClient later(url, "namespace=web&index=5");
  add_tasks(3, 6);
  EXPECT_EQ(member(next.frame().value(), "Index"), "3");
  EXPECT_EQ(member(later.frame().value(), "Index"), "5");
  EXPECT_EQ(member(later.frame().value(), "Index"), "6");
}

TEST_F(EventStream, TheIndexIsTheCallersWhereThereIsOne) {
  add_tasks(1, 2);
  int id = 2;
  for (const int index : {10, 20, 20, 35}) add_with_index(++id, index);
  const std::map<int, std::string> expected{{2, "2"},  {3, "3"},  {5, "3"},  {10, "3"},
                                            {11, "4"}, {20, "4"}, {21, "6"}, {35, "6"}};
  for (const auto& [index, revision] : expected) {
    EXPECT_EQ(first_revision(fmt::format("index={}", index)), revision) << index;
  }
  StreamClient waiting(url, "namespace=web&index=50");
  for (const int index : {49, 60}) add_with_index(++id, index);
  EXPECT_EQ(member(waiting.frame().value(), "Index"), "60");

  output({"trim", "--through", "4"});
  EXPECT_TRUE(refused(get("/v1/event/stream?index=20"), 410, "index 20"));
  EXPECT_EQ(first_revision("index=21"), "6");
}

TEST_F(EventStream, AnIndexThatNoFrameHadIsNotLostInATrim) {
  add_with_index(1, 10);
  apply(R"({"index":20,"ops":[]})");
  output({"trim", "--through", "1"});
  const std::string status = body("/v1/status");
  ASSERT_EQ(member(status, "revision") + ' ' + member(status, "last_index"), "1 20");
  EXPECT_TRUE(refused(get("/v1/event/stream?index=10"), 410, "index 10"));
  StreamClient client(url, "namespace=web&index=11");
  ASSERT_EQ(client.status(), 200);
  add_with_index(2, 30);
  EXPECT_EQ(member(client.frame().value(), "Index"), "30");
}

TEST_F(EventStream, ATrimmedIndexGets410WithTheFloor) {
  add_tasks(1, 5);
  output({"trim", "--through", "3"});
  for (const std::string query : {"index=1", "index=3", "after=2"}) {
    const Answer answer = get("/v1/event/stream?" + query);
    EXPECT_TRUE(refused(answer, 410, "trimmed")) << query;
    EXPECT_EQ(member(answer.body, "floor"), "3");
  }
  for (const char* query : {"", "index=4", "after=3"}) EXPECT_EQ(first_revision(query), "4");
}

TEST_F(EventStream, ATrimThatOvertakesAStreamEndsItWithTheFloorAndNoGap) {
  add_bulky_tasks();
  StreamClient client(url, "namespace=web");
  output({"trim", "--through", "39"});
  int revision = 0;
  std::string frame;
  while (member(frame = client.frame().value(), "error").empty()) {
    ASSERT_EQ(member(frame, "Revision"), std::to_string(++revision));
  }
  EXPECT_EQ(member(frame, "code"), R"("trimmed")");
  EXPECT_EQ(member(frame, "floor"), "39");
  // Without this, Nomad's client would take the line for a heartbeat.
  EXPECT_EQ(member(frame, "Err"), member(frame, "error"));
  EXPECT_EQ(client.frame(), std::nullopt);
}

TEST_F(EventStream, ALargeTransactionIsStillOneLine) {
  std::string ops = put_task(0);
  for (int id = 1; id < 2000; ++id) ops += ',' + put_task(id);
  apply(transaction(ops));
  EXPECT_EQ(without_position(StreamClient(url, "namespace=web").frame().value()) + '\n',
            output({"events"}));
}

TEST_F(EventStream, ABadParameterGets400) {
  const std::map<std::string, std::string> cases{
      {"index=abc", "index"},        {"index=-1", "index"},
      {"index=1&index=2", "once"},   {"index=18446744073709551616", "index"},
      {"index=1&after=0", "after"},  {"after=soon", "after"},
      {"topic=Tusk", "Task"},        {"topic=", "topic"},
      {"type=Nothing", "TaskAdded"}, {"topic=Task:%zz", "hexadecimal"}};
  for (const auto& [query, part] : cases) {
    EXPECT_TRUE(refused(get("/v1/event/stream?" + query), 400, part)) << query;
  }
  EXPECT_TRUE(refused(get("/v1/event/stream?after=9"), 409, "9"));
  EXPECT_EQ(metric("http_open_streams"), "0");
}

TEST_F(EventStream, AHeartbeatComesAtOnceAndThenEveryTenSeconds) {
  using namespace std::chrono_literals;
  add_tasks(1, 25);
  ManualClock clock;
  serve::Site site{.database = Database::open(database, {.read_only = true, .clock = &clock}),
                   .max_streams = 1};
  std::vector<Duration> beats;
  const serve::Response response =
      serve::answer(site, own_request("/v1/event/stream?namespace=web"));
  while (clock.elapsed() < 25s) {
    if (response.stream().value() == "{}\n") {
      beats.push_back(clock.elapsed());
    } else {
      // Each frame takes a second to send.
      clock.advance(1s);
    }
  }
  EXPECT_EQ(beats, (std::vector<Duration>{0s, 10s, 20s}));
}

}  // namespace
}  // namespace wakedb::testing
