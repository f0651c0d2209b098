#include "serve/connections.h"

#include <sys/resource.h>

#include <deque>

#include "serve/http_server.h"
#include "serve/serve_fixture.h"

namespace wakedb::testing {
namespace {

using Connections = ServeTest;

constexpr std::string_view status_request = "GET /v1/status HTTP/1.1\r\nHost: localhost\r\n\r\n";

/// Reads one answer of a JSON route, and leaves the connection open.
bool takes_answer(RawClient& client) {
  return client.take_through("}\n").value_or("").starts_with("HTTP/1.1 200");
}

TEST_F(Connections, OneCarriesManyRequestsOfEveryOutcome) {
  add_bulky_tasks();
  start();
  HttpClient client(url);
  EXPECT_EQ(client.fetch("/v1/tables/tasks/rows").body, body("/v1/tables/tasks/rows"));
  EXPECT_EQ(client.fetch("/v1/nothing").status, 404);
  EXPECT_EQ(client.fetch("/v1/log", {.method = "HEAD"}).status, 200);
  EXPECT_EQ(client.fetch("/v1/log", {.method = "POST", .body = "GET / HTTP/1.1\r\n\r\n"}).status,
            405);
  EXPECT_EQ(client.fetch("/v1/status").body, body("/v1/status"));
  EXPECT_EQ(client.connections(), 1);

  EXPECT_EQ(client.fetch("/v1/event/stream", {.method = "HEAD"}).status, 200);
  EXPECT_EQ(client.fetch("/v1/status").body, body("/v1/status"));
}

TEST_F(Connections, EachRequestOnOneNeedsTheToken) {
  write_file(directory / "token", "word");
  start({"--token-file", directory / "token"});
  HttpClient client(url);
  EXPECT_EQ(client.fetch("/v1/status", {.headers = {{"X-Nomad-Token", "word"}}}).status, 200);
  EXPECT_EQ(client.fetch("/v1/status").status, 401);
  EXPECT_EQ(client.connections(), 1);
}

TEST_F(Connections, RequestsThatAreSentTogetherAreAnsweredInOrder) {
  start();
  RawClient client(url);
  client.send(std::string(status_request) + "GET /v1/schema HTTP/1.1\r\nHost: localhost\r\n\r\n");
  EXPECT_TRUE(contains(client.take_through("}\n").value(), "\"floor\""));
  EXPECT_TRUE(contains(client.take_through("}\n").value(), "\"tables\""));
}

TEST_F(Connections, AnIdleOneIsClosedButAQuietStreamIsNot) {
  start({"--stall-timeout", "1s"});
  StreamClient quiet(url, "namespace=*");
  RawClient idle(url);
  idle.send(status_request);
  EXPECT_TRUE(takes_answer(idle));
  EXPECT_EQ(idle.read_all(), "");
  add_tasks(1, 1);
  EXPECT_EQ(member(quiet.frame().value(), "Revision"), "1");
  EXPECT_EQ(metric("http_stalled_clients_total"), "0");
}

TEST_F(Connections, ARequestThatKeepsTricklingInIsCutOff) {
  start({"--stall-timeout", "1s"});
  RawClient client(url);
  client.send("GET /v1/status HTTP/1.1\r\nX-Filler: ");
  EXPECT_TRUE(eventually([&] { return !client.send("x"); }));
}

TEST_F(Connections, OneThatStallsInAPageIsDropped) {
  add_bulky_tasks();
  start({"--stall-timeout", "1s"});
  RawClient client(url);
  client.send("GET /v1/tables/tasks/rows HTTP/1.1\r\nHost: localhost\r\n\r\n");
  EXPECT_TRUE(eventually([&] { return metric("http_stalled_clients_total") == "1"; }));
  EXPECT_FALSE(client.read_all().ends_with("}\n"));
}

TEST_F(Connections, IdleOnesMakeRoomForNewOnesAndStreamsStay) {
  start({}, {"prlimit", "--nofile=256"});
  StreamClient stream(url, "namespace=*");
  // They are more than the server could hold, so each of the last needs another one's place.
  std::deque<RawClient> idle;
  while (idle.size() < 400) {
    idle.emplace_back(url).send(status_request);
    ASSERT_TRUE(takes_answer(idle.back())) << idle.size();
  }
  EXPECT_EQ(get("/v1/status").status, 200);
  idle.front().send(status_request);
  EXPECT_FALSE(takes_answer(idle.front()));
  idle.back().send(status_request);
  EXPECT_TRUE(takes_answer(idle.back()));
  add_tasks(1, 1);
  EXPECT_EQ(member(stream.frame().value(), "Revision"), "1");
}

TEST_F(Connections, PastTheMostThatCanBeAnsweredOneGets503) {
  start({}, {"prlimit", "--nofile=128"});
  std::deque<StreamClient> streams;
  while (streams.size() < serve::ConnectionLimits::within(128).answered) {
    ASSERT_EQ(streams.emplace_back(url, "").status(), 200);
  }
  EXPECT_TRUE(refused(get("/v1/status"), 503, "too many connections"));
  streams.pop_back();
  EXPECT_TRUE(eventually([&] { return get("/v1/status").status == 200; }));
}

TEST_F(Connections, TheUsualLimitOnFilesLeavesRoomForTheMostStreams) {
  EXPECT_GT(serve::ConnectionLimits::within(1024).answered, serve::most_streams);
  EXPECT_EQ(serve::ConnectionLimits::within(RLIM_INFINITY).answered, 1024U);
  for (std::size_t files = 32; files < 5000; ++files) {
    const auto limits = serve::ConnectionLimits::within(files);
    ASSERT_TRUE(limits.answered < limits.kept && limits.kept < limits.accepted &&
                limits.accepted < files)
        << files;
  }
}

TEST_F(Connections, ARequestMayBeAsLongAsItsLimitsAndNoLonger) {
  start();
  const auto status_for = [&](std::size_t head_bytes) {
    std::string head = "GET /v1/status HTTP/1.1\r\nHost: localhost\r\nX-Filler: ";
    head.resize(head_bytes - 4, 'x');
    RawClient client(url);
    client.send(head + "\r\n\r\n");
    return client.take_through("\r\n").value().substr(9, 3);
  };
  EXPECT_EQ(status_for(64 << 10), "200");
  EXPECT_EQ(status_for((64 << 10) + 1), "400");

  std::string target = "/v1/log?actor=a";
  while (target.size() < 8000) target += "&actor=a";
  target.resize(8 << 10, 'a');
  EXPECT_EQ(get(target).status, 200);
  EXPECT_TRUE(refused(get(target + 'a'), 414, "8 KiB"));
}

}  // namespace
}  // namespace wakedb::testing
