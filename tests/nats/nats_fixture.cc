#include "nats/nats_fixture.h"

#include <fmt/format.h>
#include <wakedb/subscription.h>

#include <filesystem>

namespace wakedb::testing {
namespace {

/// A static LibraryScope would end too late, after libnats has torn itself down.
class Library : public ::testing::Environment {
  void SetUp() override { scope_.emplace(); }
  void TearDown() override { scope_.reset(); }

  std::optional<nats::LibraryScope> scope_;
};
const auto* const library = ::testing::AddGlobalTestEnvironment(new Library);

Database open_to_read(const std::string& path) { return Database::open(path, {.read_only = true}); }

}  // namespace

Words StreamTest::with_stream(Words words, const Words& more) const {
  for (const std::string& url : urls) words.insert(words.end(), {"--nats", url});
  words.insert(words.end(), {"--stream", "S"});
  words.insert(words.end(), more.begin(), more.end());
  return wakedb_with(words);
}

Words StreamTest::relay(const Words& more) const { return with_stream({"relay", database}, more); }
Words StreamTest::follow(const Words& more) const { return with_stream({"follow", replica}, more); }
Words StreamTest::promote(const Words& more) const {
  return with_stream({"promote", replica}, more);
}
Words StreamTest::rejoin(const std::string& saved) const {
  return with_stream({"rejoin", database}, {"--save", saved});
}

Finished StreamTest::try_relay(Words more) const {
  more.insert(more.end(), {"--to", "now"});
  return run(relay(more));
}

Finished StreamTest::try_follow() const {
  return run(follow({"--to", std::to_string(revision())}));
}

void StreamTest::relay_all(const Words& more) const {
  const Finished result = try_relay(more);
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_EQ(result.out, fmt::format("{{\"revision\":{}}}\n", revision()));
}

void StreamTest::follow_all() const {
  const Finished result = try_follow();
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_EQ(result.out, fmt::format("{{\"revision\":{}}}\n", revision()));
}

void StreamTest::add_tasks(int count) {
  std::string lines;
  for (int i = 0; i < count; ++i) lines += transaction(put_task(++tasks, R"(,"token":"s3cr3t-a")"));
  output({"apply", "-"}, lines);
}

void StreamTest::add_project() {
  output({"apply", "-"},
         transaction(fmt::format(R"({{"put":"projects","row":{{"name":"p{}"}}}})", ++tasks)));
}

Revision StreamTest::revision() const { return revision_of(database); }
Revision StreamTest::revision_of(const std::string& path) { return open_to_read(path).revision(); }

std::string StreamTest::digest_of(const std::string& path, Revision after) {
  const Finished result = run(wakedb_with({"digest", path, "--after", std::to_string(after)}));
  EXPECT_EQ(result.exit_code, 0) << result.err;
  return result.out;
}

void StreamTest::await_relay() const { output({"wait", "relay-S", "--timeout", "100"}); }

void StreamTest::await_replica() const {
  wait_until("the replica exists", [&] { return std::filesystem::exists(replica + "/identity"); });
  const Revision wanted = revision();
  wait_until("the replica has caught up", [&] { return revision_of(replica) >= wanted; });
}

std::string StreamTest::request(const std::string& subject, std::string_view data) const {
  const nats::Connection connection(address());
  connection.send(subject, {}, data, 0);
  const auto answer = connection.receive(std::chrono::seconds(10));
  if (!answer) connection.report_silence();
  return std::string(answer->data());
}

void StreamTest::manage(const std::string& call, std::string_view data) const {
  const std::string answer = request("$JS.API.STREAM." + call + ".S", data);
  EXPECT_FALSE(contains(answer, R"("error")")) << answer;
}

void StreamTest::create_stream(const std::string& members) const {
  manage("CREATE", R"({"name":"S","subjects":["wakedb.S.>"],)" + members + "}");
}

void StreamTest::manage_records(const std::string& call, std::string_view data) const {
  const std::string answer = request("$JS.API.STREAM." + call + ".S-records", data);
  EXPECT_FALSE(contains(answer, R"("error")")) << answer;
}

void StreamTest::create_record_stream(const std::string& members) const {
  manage_records(
      "CREATE", R"({"name":"S-records","subjects":["wakedb-records.wakedb.S.>"],)" + members + "}");
}

std::vector<nats::Message> StreamTest::messages_in(const nats::Address& address) {
  const nats::Connection connection(address);
  const nats::StreamInfo stream = connection.stream_info().value();
  std::vector<nats::Message> all;
  for (nats::Sequence at = stream.first; at <= stream.last; ++at) {
    if (auto message = connection.message_at(at)) all.push_back(std::move(*message));
  }
  return all;
}

Words StreamTest::published_events() const {
  Words events;
  for (const nats::Message& message : messages()) {
    if (!contains(message.subject(), ".event.")) continue;
    const std::string_view piece = message.header("Wakedb-Piece");
    if (piece.empty() || piece.starts_with("0/")) events.emplace_back();
    events.back() += message.data();
  }
  return events;
}

Words StreamTest::events_after(Revision after) const {
  Words events;
  Subscription feed = subscribe(open_to_read(database), {.start = Start::after(after)});
  while (const MaybeBatch batch = feed.next(Wait::none())) {
    for (const Event& event : *batch) events.push_back(to_json(event));
  }
  return events;
}

NatsTest::NatsTest() {
  server.start();
  urls = {server.url()};
}

}  // namespace wakedb::testing
