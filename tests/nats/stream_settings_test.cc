#include "nats/stream_settings.h"

#include "nats/relay_fixture.h"

namespace wakedb::testing {
namespace {

TEST_F(Relay, RefusesASettingThatWouldLoseEventsByItsName) {
  add_tasks(1);
  for (const auto& [name, members] :
       {std::pair{"retention", R"("retention":"interest")"},
        {"no_ack", R"("no_ack":true)"},
        {"discard_new_per_subject",
         R"("discard":"new","max_msgs_per_subject":1,"discard_new_per_subject":true)"}}) {
    create_stream(members);
    EXPECT_TRUE(failed_with(try_relay(), 1, {name}));
    manage("DELETE");
  }
  EXPECT_EQ(output({"consumers"}), "");
}

TEST(StreamSettings, ThoseOfNewerServersAreRefusedOnlyWhenTheyAreOn) {
  const auto check = [](const std::string& members) {
    nats::check_settings("S", R"({"config":{)" + members + "}}", nats::Content::events);
  };
  EXPECT_NO_THROW(check(R"("subject_delete_marker_ttl":0,"sources":[],"mirror":null)"));
  EXPECT_THROW(check(R"("subject_delete_marker_ttl":1000000000)"), Error);
  EXPECT_THROW(check(R"("subject_transform":{"src":">","dest":"a.>"})"), Error);
  EXPECT_THROW(check(R"("sources":[{"name":"T"}])"), Error);
  EXPECT_THROW(nats::check_settings("S", R"({"error":{}})", nats::Content::events), nats::Outage);
}

TEST_F(Relay, RefusesSettingsThatDoNotFitTheStreamOrTheConsumer) {
  output({"events", "--consumer", "audit"});
  EXPECT_TRUE(failed_with(try_relay({"--consumer", "audit"}), 1, {"not a relay"}));
  EXPECT_TRUE(failed_with(try_relay({"--stream-replicas", "3"}), 1, {"cannot create"}));
  create_stream(R"("max_msg_size":600)");
  EXPECT_TRUE(failed_with(try_relay(), 1, {"600 bytes"}));
  manage("DELETE");
  request("$JS.API.STREAM.CREATE.S", R"({"name":"S","subjects":["wakedb.S.>","more"]})");
  EXPECT_TRUE(failed_with(try_relay(), 1, {"and no others"}));
  manage("DELETE");
  relay_all({"--replicate"});
  EXPECT_TRUE(failed_with(try_relay({"--consumer", "new"}), 1, {"holds records"}));
  EXPECT_TRUE(failed_with(try_relay({"--replicate", "--subject-prefix", "other"}), 1, {"other.>"}));
  EXPECT_TRUE(failed_with(try_relay(), 1, {"give --replicate"}));
}

}  // namespace
}  // namespace wakedb::testing
