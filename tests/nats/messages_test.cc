// The subjects, headers and pieces that a relay makes of events.

#include "nats/relay_fixture.h"
#include "nats/subjects.h"

namespace wakedb::testing {
namespace {

std::string token(std::string_view value) {
  std::string subject;
  nats::append_token(subject, value);
  return subject;
}

TEST(Subjects, AnyValueBecomesOneTokenOfItsOwn) {
  EXPECT_EQ(token("web/7:a_B-9@x"), "web/7:a_B-9@x");
  EXPECT_EQ(token("a.b *>\t\r\n"), "a%2Eb%20%2A%3E%09%0D%0A");
  EXPECT_EQ(token(std::string("\0\xff", 2)), "%00%FF");
  EXPECT_EQ(token(""), "%");
  EXPECT_EQ(token("%"), "%25");
  EXPECT_EQ(token(std::string(512, 'a')), std::string(512, 'a'));
  EXPECT_EQ(token(std::string(513, 'a')).size(), 66U);
  EXPECT_EQ(token(std::string(171, '.')).size(), 66U);
  // A test vector of FIPS 180.
  EXPECT_EQ(token(std::string(1'000'000, 'a')),
            "%%cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

TEST_F(Relay, PublishesEachEventWithItsSubjectAndHeadersAndNoSecret) {
  add_tasks(1);
  add_project();
  output({"apply", "-"},
         transaction(R"({"put":"tasks","row":{"project":"a.b *>\r\nPUB x 0","id":1}},)"
                     R"({"put":"tasks","row":{"project":"","id":2}},)"
                     R"({"put":"tasks","row":{"project":")" +
                     std::string(370, ' ') + R"(","id":3}})"));
  relay_all();
  EXPECT_EQ(published_events(), events_after(0));
  const std::vector<nats::Message> all = messages();
  ASSERT_EQ(all.size(), 4U);
  EXPECT_EQ(all[0].subject(), "wakedb.S.event.Task.web.web/1");
  EXPECT_EQ(
      all[1].subject(),
      "wakedb.S.event.Task.a%2Eb%20%2A%3E%0D%0APUB%20x%200.a%2Eb%20%2A%3E%0D%0APUB%20x%200/1");
  EXPECT_EQ(all[2].subject(), "wakedb.S.event.Task.%./2");
  EXPECT_TRUE(all[3].subject().starts_with("wakedb.S.event.Task.%%"));
  EXPECT_FALSE(contains(all[0].data(), "s3cr3t"));
  EXPECT_EQ(all[2].header("Wakedb-Revision"), "3");
  EXPECT_EQ(all[2].header("Wakedb-Item"), "2/3");
  EXPECT_EQ(all[2].header("Wakedb-Piece"), "");
  EXPECT_EQ(all[2].header("Wakedb-Previous"), all[1].header("Wakedb-Id"));
  EXPECT_EQ(all[2].header("Wakedb-Id"),
            fmt::format("3-{:016x}-2-0", Database::open(database).snapshot().position().chain));
}

TEST_F(Relay, EventLargerThanTheServerTakesGoesInPieces) {
  add_large_task(2'500'000);
  add_tasks(1);
  relay_all();
  EXPECT_EQ(messages().size(), 6U);
  EXPECT_TRUE(published_events() == events_after(0));
}

TEST_F(Relay, PiecesStaySmallHoweverMuchTheServerTakes) {
  server.kill();
  server.start("max_payload: 8MB");
  add_large_task(1'200'000);
  relay_all();
  const std::vector<nats::Message> all = messages();
  ASSERT_EQ(all.size(), 3U);
  EXPECT_EQ(all[0].data().size(), 512U << 10U);
  EXPECT_TRUE(published_events() == events_after(0));
}

}  // namespace
}  // namespace wakedb::testing
