#include <wakedb/reconciler.h>

#include <csignal>

#include "cli/cli_fixture.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

/// Revisions 1 to 3 each add a task.
class Consumers : public CliTest {
 protected:
  Consumers() {
    output({"apply", "-"},
           transaction(put_task(1)) + transaction(put_task(2)) + transaction(put_task(3)));
  }

  void add_task(int id) const { output({"apply", "-"}, transaction(put_task(id))); }

  static Words audit(const Words& more = {}) {
    Words words{"events", "--consumer", "audit"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }
  std::size_t frames(const Words& words) const { return lines_of(output(words)).size(); }
};

TEST_F(Consumers, EventsResumeWhereTheNameLeftOff) {
  EXPECT_EQ(output(audit({"--to", "2"})), output({"events", "--to", "2"}));
  EXPECT_TRUE(output({"consumers"}).starts_with(R"({"name":"audit","revision":2,"lag":1,)"));
  EXPECT_EQ(output(audit()), output({"events", "--after", "2"}));
  EXPECT_EQ(output(audit()), "");
  EXPECT_EQ(frames(audit({"--after", "1"})), 2U);
}

TEST_F(Consumers, ASnapshotIsTakenOnlyByANewName) {
  EXPECT_EQ(output(audit({"--snapshot"})), output({"events", "--snapshot"}));
  add_task(4);
  EXPECT_EQ(output(audit({"--snapshot"})), output({"events", "--after", "3"}));
}

TEST_F(Consumers, AFrameThatCouldNotBeWrittenComesAgain) {
  EXPECT_TRUE(failed_with(attempt(audit(), {}, {.output_path = "/dev/full"}), 1, {"output"}));
  EXPECT_EQ(frames(audit()), 3U);
}

TEST_F(Consumers, ASecondInstanceIsRefusedOrStandsBy) {
  Process active(command(audit({"--follow"})));
  output({"wait", "audit", "--timeout", "60"});
  EXPECT_TRUE(contains(output({"consumers"}), R"("active":true)"));
  EXPECT_TRUE(failed_with(attempt(audit()), 1, {"audit", "active"}));
  EXPECT_TRUE(failed_with(attempt({"consumers", "--drop", "audit"}), 1, {"audit", "active"}));

  Process standby(command(audit({"--follow"})));
  active.signal(SIGKILL);
  EXPECT_EQ(lines_of(active.wait().out).size(), 3U);
  add_task(4);
  EXPECT_TRUE(contains(standby.read_line().value(), R"("Revision":4)"));
  standby.signal(SIGTERM);
  EXPECT_EQ(standby.wait().exit_code, 0);
  EXPECT_EQ(output(audit()), "");
}

TEST_F(Consumers, WaitSaysWhyItGaveUp) {
  output(audit({"--to", "2"}));
  EXPECT_EQ(output({"wait", "audit", "--revision", "2"}), output({"consumers"}));
  EXPECT_EQ(output({"wait", "audit", "--revision", "2"}, {}, {.terminal = true}), "");
  EXPECT_TRUE(failed_with(attempt({"wait", "audit", "--timeout", "10ms"}), 1, {"timed out"}));
  EXPECT_TRUE(failed_with(attempt({"wait", "audit", "--timeout", "0.01"}), 1,
                          {"timed out", "stopped at revision 2"}));
  EXPECT_TRUE(failed_with(attempt({"wait", "adit"}), 1, {"no consumer 'adit'"}));
  for (const char* bad : {"soon", "-1", "nan", "inf", ""}) {
    EXPECT_TRUE(failed_with(attempt({"wait", "audit", "--timeout", bad}), 2, {"seconds"})) << bad;
  }
}

TEST_F(Consumers, FailingKeysAreShownAndHoldUpWaits) {
  const auto reconcile = [](const std::string& key) {
    if (key == "web/4") return Outcome::retry("no \"route\"\x1b[2J");
    return key == "web/5" ? Outcome::terminal("bad") : Outcome::done();
  };
  // The commands must take on this durability.
  const Reconciler reconciler(Database::open(database, {.durability = Durability::buffered}),
                              {.name = "dns", .reconcile = reconcile, .backoff = {1h, 1h}});
  ASSERT_TRUE(reconciler.wait_settled());
  output({"apply", "-", "--buffered"}, transaction(put_task(4) + "," + put_task(5)));
  ASSERT_TRUE(reconciler.wait_attempted());

  const std::string json = output({"consumers"});
  for (const char* part :
       {R"("lag":0,"kind":"reconciler","active":true)", R"("error":"no \"route\"\u001b[2J"})",
        R"({"key":"web/4","status":"retrying","attempts":1,"since":4,"next_retry":"2)",
        R"({"key":"web/5","status":"terminal","attempts":1,"since":4,"next_retry":null)"}) {
    EXPECT_TRUE(contains(json, part)) << json;
  }
  const std::string table = output({"consumers"}, {}, {.terminal = true});
  EXPECT_TRUE(contains(table, "retrying") && contains(table, "\\u001b[2J")) << table;

  output({"wait", "dns", "--revision", "3"});
  EXPECT_TRUE(failed_with(attempt({"wait", "dns", "--timeout", "0"}), 1, {"web/4", "route"}));
  EXPECT_TRUE(output({"trim", "--through", "now"}).starts_with(R"({"floor":4,)"));
}

TEST_F(Consumers, ATrimWaitsForAConsumerUntilItIsDropped) {
  output(audit({"--to", "1"}));
  EXPECT_TRUE(contains(output({"stats"}),
                       R"("held_back_by":{"name":"audit","revision":1,"lag":2},"last_trim":null)"));
  EXPECT_TRUE(contains(output({"stats"}, {}, {.terminal = true}), "audit, at revision 1"));
  EXPECT_TRUE(failed_with(attempt({"trim", "--through", "2"}), 1, {"audit"}));
  output({"consumers", "--drop", "audit"});
  EXPECT_TRUE(failed_with(attempt({"consumers", "--drop", "audit"}), 1, {"no consumer"}));
  output({"trim", "--through", "2"});
  EXPECT_TRUE(contains(output({"stats"}), R"("held_back_by":null,"last_trim":{"time":"2)"));
  EXPECT_TRUE(output({"trim", "--through", "2001-01-01T00:00:00Z"}).starts_with(R"({"floor":2,)"));
  EXPECT_TRUE(failed_with(attempt({"trim", "--through", "9"}), 1, {"no revision 9"}));
  EXPECT_EQ(frames(audit()), 1U);
}

TEST_F(Consumers, ATrimmedOrForeignPositionExitsWithFour) {
  output(audit({"--to", "1"}));
  output({"trim", "--through", "2", "--force"});
  EXPECT_TRUE(contains(output({"consumers"}), R"("trimmed":true)"));
  EXPECT_TRUE(failed_with(attempt(audit()), 4, {"trimmed"}));
  EXPECT_TRUE(failed_with(attempt({"wait", "audit"}), 4, {"trimmed"}));
  EXPECT_TRUE(failed_with(attempt({"log", "--after", "1"}), 4, {"trimmed"}));
  EXPECT_TRUE(failed_with(attempt(audit({"--after", "9"})), 4, {"another history"}));
  EXPECT_EQ(frames(audit({"--after", "2"})), 1U);
}

TEST_F(Consumers, DamageExitsWithThreeAndIsNeverPassed) {
  output({"apply", "-"}, transaction(put_task(4, R"(,"owner":"marked")")));
  add_task(5);
  const std::string segment = database + "/log/0000000000000000.log";
  std::string bytes = read_file(segment);
  bytes.at(bytes.find("marked")) ^= 1;
  write_file(segment, bytes);
  for (const Words& words : {Words{"log"}, Words{"events"}, audit(), audit()}) {
    const Finished result = attempt(words);
    EXPECT_TRUE(failed_with(result, 3, {segment}));
    EXPECT_FALSE(contains(result.out, R"("id":5)"));
  }
}

TEST_F(Consumers, AnAgeNeedsItsUnitUnlessItIsZero) {
  for (const char* bare : {"30", "30 ", "1.5", "0.0001"}) {
    EXPECT_TRUE(failed_with(attempt({"retention", "--max-age", bare}), 2, {"unit", "30d"})) << bare;
  }
  EXPECT_TRUE(output({"retention"}).starts_with(R"({"max_age_seconds":null,)"));
  EXPECT_TRUE(output({"retention", "--max-age", "30s"}).starts_with(R"({"max_age_seconds":30,)"));
  EXPECT_TRUE(output({"retention", "--max-age", "0"}).starts_with(R"({"max_age_seconds":0,)"));
}

TEST_F(Consumers, RetentionChangesOnlyTheLimitsThatAreGiven) {
  const auto policy = [](const std::string& age, const std::string& size, const std::string& cap) {
    return R"({"max_age_seconds":)" + age + R"(,"max_bytes":)" + size + R"(,"cap_bytes":)" + cap +
           "}\n";
  };
  EXPECT_EQ(output({"retention"}), policy("null", "null", "null"));
  output({"retention", "--max-age", "7d", "--max-size", "1.5MiB"});
  EXPECT_EQ(output({"retention", "--cap", "2gb"}), policy("604800", "1572864", "2000000000"));
  EXPECT_TRUE(failed_with(attempt({"retention", "--cap", "1K"}), 1, {"cap"}));
  EXPECT_TRUE(failed_with(attempt({"retention", "--max-age", "7y"}), 2, {"--max-age"}));
  EXPECT_TRUE(failed_with(attempt({"retention", "--cap", "99999999TB"}), 2, {"--cap"}));
  for (const char* size : {"--max-size", "--cap"}) {
    EXPECT_TRUE(failed_with(attempt({"retention", size, "500"}), 2, {size, "unit"}));
  }
  EXPECT_TRUE(contains(output({"retention"}, {}, {.terminal = true}), "7d"));
  EXPECT_EQ(output({"retention", "--cap", "none"}), policy("604800", "1572864", "null"));
  output({"retention", "--clear"});
  EXPECT_EQ(output({"retention"}), policy("null", "null", "null"));
}

}  // namespace
}  // namespace wakedb::testing
