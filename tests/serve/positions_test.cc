#include "program/json_parts.h"
#include "serve/serve_fixture.h"

namespace wakedb::testing {
namespace {

class Positions : public ServeTest {
 protected:
  std::string position_in(const std::string& target) const {
    return program::json_unquoted(member(body(target), "position"));
  }

  static Words routes_after(const std::string& position) {
    return {"/v1/log?after=" + position, "/v1/log?reverse&format=csv&after=" + position,
            "/v1/tables/tasks/history?key=web&key=1&after=" + position,
            "/v1/event/stream?after=" + position};
  }
};

TEST_F(Positions, EveryAnswerGivesTheSameOneAndAfterTakesIt) {
  add_tasks(1, 2);
  start();
  const std::string second = position_in("/v1/status");
  EXPECT_TRUE(second.starts_with("2:") && second.size() == 18) << second;
  add_tasks(3, 4);
  EXPECT_EQ(position_in("/v1/log?to=2"), second);
  EXPECT_EQ(position_in("/v1/tables/tasks/history?key=web&key=1&to=2"), second);
  EXPECT_EQ(member(StreamClient(url, "namespace=web&after=1").frame().value(), "Position"),
            '"' + second + '"');

  EXPECT_EQ(position_in("/v1/status?position=" + second), position_in("/v1/log"));
  EXPECT_EQ(members(all_pages("/v1/log?limit=1&after=" + second, "transactions"), "revision"),
            (Words{"3", "4"}));
  EXPECT_EQ(member(StreamClient(url, "namespace=web&after=" + second).frame().value(), "Revision"),
            "3");
  EXPECT_TRUE(refused(get("/v1/status?position=2"), 400, "position"));
}

TEST_F(Positions, OneFromBeforeARestoreGets409) {
  add_tasks(1, 1);
  output({"backup", directory / "backup"});
  start();
  const std::string shared = position_in("/v1/status");
  add_tasks(2, 2);
  const std::string lost = position_in("/v1/status");
  stop();

  database = directory / "backup";
  start();
  EXPECT_EQ(get("/v1/status?position=" + lost).status, 409);
  add_tasks(7, 9);
  EXPECT_EQ(get("/v1/status?position=" + shared).status, 200);
  Words targets = routes_after(lost);
  const std::string cursor = program::json_unquoted(member(body("/v1/log?limit=3"), "next"));
  targets.insert(targets.end(), {"/v1/status?position=" + lost, targets[0] + "&cursor=" + cursor});
  for (const std::string& target : targets) {
    const Answer answer = get(target);
    EXPECT_EQ(answer.status, 409) << target;
    EXPECT_EQ(member(answer.body, "code"), R"("other_history")");
  }
  output({"trim", "--through", "2"});
  EXPECT_EQ(get("/v1/status?position=" + lost).status, 409);
}

TEST_F(Positions, ATrimmedOneIsNotTakenForAnotherHistory) {
  add_tasks(1, 1);
  start();
  const std::string first = position_in("/v1/status");
  add_tasks(2, 3);
  output({"trim", "--through", "2"});
  EXPECT_EQ(get("/v1/status?position=" + first).status, 200);
  for (const std::string& target : routes_after(first)) {
    EXPECT_TRUE(refused(get(target), 410, "trimmed")) << target;
  }
}

}  // namespace
}  // namespace wakedb::testing
