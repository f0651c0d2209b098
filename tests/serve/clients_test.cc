#include <deque>
#include <thread>

#include "serve/serve_fixture.h"

namespace wakedb::testing {
namespace {

using Clients = ServeTest;

void expect_revisions(StreamClient& client, int first, int last) {
  for (int revision = first; revision <= last; ++revision) {
    ASSERT_EQ(member(client.frame().value(), "Revision"), std::to_string(revision));
  }
}

TEST_F(Clients, TwoHundredStreamsAreHeldAndOneMoreGets503) {
  start();
  std::deque<StreamClient> clients;
  while (clients.size() < 200) ASSERT_EQ(clients.emplace_back(url, "namespace=*").status(), 200);
  const Answer extra = get("/v1/event/stream");
  EXPECT_TRUE(refused(extra, 503, "200 streams"));
  EXPECT_TRUE(extra.headers.contains("Retry-After"));
  EXPECT_EQ(metric("http_open_streams"), "200");
  EXPECT_EQ(metric("http_refused_streams_total"), "1");

  add_tasks(1, 5);
  for (StreamClient& client : clients) expect_revisions(client, 1, 5);
}

TEST_F(Clients, OneThatLeavesAnIdleStreamFreesItsPlace) {
  start({"--max-streams", "1"});
  {
    StreamClient first(url, "");
    EXPECT_EQ(first.line(), "{}");
    EXPECT_EQ(StreamClient(url, "").status(), 503);
  }
  EXPECT_TRUE(eventually([&] { return metric("http_open_streams") == "0"; }));
  EXPECT_EQ(get("/v1/event/stream", {.method = "HEAD"}).status, 200);
  EXPECT_TRUE(eventually([&] { return StreamClient(url, "").status() == 200; }));
}

TEST_F(Clients, AStalledOneHoldsUpNobodyAndLosesNothing) {
  start({"--stall-timeout", "1h"});
  StreamClient stalled(url, "namespace=*");
  StreamClient healthy(url, "namespace=*");
  add_bulky_tasks();
  expect_revisions(healthy, 1, 40);
  expect_revisions(stalled, 1, 40);
}

TEST_F(Clients, AStalledOneIsDroppedAndTheOthersGoOn) {
  add_bulky_tasks();
  start({"--stall-timeout", "1s"});
  StreamClient stalled(url, "namespace=*");
  StreamClient healthy(url, "namespace=*&index=41");
  ASSERT_TRUE(eventually([&] { return metric("http_stalled_clients_total") == "1"; }));
  EXPECT_EQ(metric("http_open_streams"), "1");
  while (stalled.frame()) {
  }
  EXPECT_FALSE(stalled.ended_cleanly());
  add_tasks(41, 42);
  expect_revisions(healthy, 41, 42);
}

TEST_F(Clients, ARequestThatNeverEndsIsCutOff) {
  start({"--stall-timeout", "1s"});
  RawClient slow(url);
  slow.send("GET /v1/status HTTP/1.1\r\nHost: localhost\r\n");
  RawClient wordy(url);
  std::string headers = "GET /v1/status HTTP/1.1\r\nHost: localhost\r\n";
  for (int line = 0; line < 100; ++line) headers += "X-Filler: " + std::string(1000, 'x') + "\r\n";
  wordy.send(headers + "\r\n");
  EXPECT_TRUE(wordy.read_all().starts_with("HTTP/1.1 400"));
  EXPECT_EQ(slow.read_all(), "");
  EXPECT_EQ(get("/v1/status").status, 200);
}

TEST_F(Clients, ManyThatSendNothingKeepNobodyWaiting) {
  start({"--max-streams", "1"});
  std::deque<RawClient> silent;
  while (silent.size() < 150) silent.emplace_back(url);
  EXPECT_EQ(get("/v1/status").status, 200);
  // The first would have been cut off by now, if that request had waited for its thread.
  silent.front().send("GET /v1/status HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
  EXPECT_TRUE(silent.front().read_all().starts_with("HTTP/1.1 200"));
}

TEST_F(Clients, OddRequestsGetPlainAnswers) {
  start();
  RawClient garbled(url);
  garbled.send("GET hello\r\n\r\n");
  EXPECT_TRUE(garbled.read_all().starts_with("HTTP/1.1 400"));
  // What does not even begin as HTTP is not answered in it.
  RawClient foreign(url);
  foreign.send("hello\r\n\r\n");
  EXPECT_EQ(foreign.read_all(), "");
  RawClient old(url);
  old.send("GET /v1/log?format=csv HTTP/1.0\r\nHost: localhost\r\n\r\n");
  EXPECT_TRUE(contains(old.read_all(), "needs HTTP/1.1"));
  EXPECT_TRUE(refused(get("/v1/log?cursor=" + std::string(9000, 'x')), 400, "cursor"));
  EXPECT_TRUE(refused(get("/v1/status?" + std::string(9000, 'x')), 414, "too long"));
  const Answer ranged = get("/v1/status", {.headers = {{"Range", "bytes=0-1,900-999"}}});
  EXPECT_EQ(ranged.status, 200);
  EXPECT_EQ(ranged.body, body("/v1/status"));
}

TEST_F(Clients, SigtermEndsIdleStalledAndSilentOnes) {
  add_bulky_tasks();
  start({"--stall-timeout", "1h"});
  RawClient silent(url);
  StreamClient stalled(url, "namespace=*");
  StreamClient idle(url, "index=41");
  EXPECT_EQ(idle.line(), "{}");
  stop();
  EXPECT_EQ(idle.frame(), std::nullopt);
  EXPECT_TRUE(idle.ended_cleanly());
  EXPECT_EQ(silent.read_all(), "");
}

TEST_F(Clients, ManyAtOnceSeeWholeRevisionsUnderWrites) {
  constexpr int tasks = 60;
  start();
  const auto read_tables = [&] {
    for (int revision = 0; revision < tasks;) {
      const std::string page = body("/v1/tables/tasks/rows");
      revision = std::stoi(member(page, "revision"));
      EXPECT_EQ(std::ssize(elements(member(page, "rows"))), revision);
      const std::string log = body("/v1/log?reverse");
      EXPECT_EQ(std::to_string(elements(member(log, "transactions")).size()),
                member(log, "revision"));
      EXPECT_NE(metric("revision"), "");
    }
  };
  const auto follow = [&] {
    StreamClient client(url, "namespace=web");
    expect_revisions(client, 1, tasks);
  };
  std::vector<std::jthread> readers;
  for (int pair = 0; pair < 3; ++pair) {
    readers.emplace_back(read_tables);
    readers.emplace_back(follow);
  }
  Process writer(command({"apply", "-"}));
  for (int id = 1; id <= tasks; ++id) {
    writer.write(transaction(put_task(id)));
    EXPECT_TRUE(writer.read_line());
  }
}

}  // namespace
}  // namespace wakedb::testing
