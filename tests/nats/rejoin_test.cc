#include <wakedb/admin.h>
#include <wakedb/failover.h>
#include <wakedb/replica.h>

#include <filesystem>

#include "nats/failover_fixture.h"

namespace wakedb::testing {
namespace {

TEST_F(Failover, AnOldPrimaryRejoinsAndItsOwnCommitsAreSaved) {
  add_tasks(2);
  const std::string own = output({"log", "--after", "3"});
  EXPECT_TRUE(failed_with(run(rejoin(saved)), 1, {"no promotion"}));
  promote_replica();
  EXPECT_TRUE(failed_with(try_relay({"--replicate"}), 4, {"epoch 3", "rejoin"}));
  swap_roles();
  add_tasks(4);
  expect_one_history();
  EXPECT_TRUE(failed_with(try_follow(), 4, {"another history", "wakedb rejoin"}));

  swap_roles();
  {
    const Database reader = Database::open(database, {.read_only = true});
    EXPECT_TRUE(failed_with(run(rejoin(saved)), 1, {"close every program"}));
  }
  EXPECT_TRUE(failed_with(run(rejoin(replica)), 1, {"exists already"}));
  EXPECT_EQ(run(rejoin(saved)).out, "{\"revision\":3,\"saved\":2}\n");
  EXPECT_EQ(run(wakedb_with({"log", saved, "--after", "3"})).out, own);
  EXPECT_EQ(run(rejoin(saved)).out, "{\"revision\":3,\"saved\":2}\n");
  EXPECT_EQ(run(rejoin(replica)).out, "{\"revision\":3,\"saved\":0}\n");
  EXPECT_EQ(output({"consumers"}), "");
  swap_roles();
  follow_all();
  EXPECT_EQ(digest_of(replica), digest_of(database));
}

TEST_F(Failover, ARejoinThatWasKilledIsCompletedAndReportsWhatWasSaved) {
  add_tasks(2);
  promote_replica();
  demote(Database::open(database));
  const std::string original = database;
  for (const std::string step : {"replayed", "exchanged", "saved"}) {
    database = directory / step;
    saved = database + ".old";
    std::filesystem::copy(original, database, std::filesystem::copy_options::recursive);
    if (step == "replayed") {
      output({"replay", "--into", database + ".rewinding", "--to", "3"});
    } else {
      rewind_replica(database, 3, saved);
    }
    if (step == "exchanged") std::filesystem::rename(saved, database + ".rewinding");
    EXPECT_EQ(run(rejoin(saved)).out, "{\"revision\":3,\"saved\":2}\n") << step;
    EXPECT_EQ(revision_of(saved), 5U);
    EXPECT_EQ(revision(), 3U);
    EXPECT_EQ(output({"consumers"}), "");
  }
}

TEST_F(Failover, RejoiningDropsEveryRelayOfTheStream) {
  relay_all({"--replicate", "--consumer", "second"});
  promote_replica();
  EXPECT_EQ(run(rejoin(saved)).out, "{\"revision\":3,\"saved\":0}\n");
  EXPECT_EQ(output({"consumers"}), "");
}

TEST_F(Failover, AnOldPrimaryThatCanNoLongerRejoinStillStopsTakingWrites) {
  promote_replica();
  swap_roles();
  add_tasks(1);
  relay_all({"--replicate"});
  manage_records("PURGE", R"({"keep":1})");
  swap_roles();
  EXPECT_TRUE(failed_with(run(rejoin(saved)), 4, {"no record", "backup"}));
  EXPECT_TRUE(failed_with(try_write(), 1, {"a replica"}));
}

}  // namespace
}  // namespace wakedb::testing
