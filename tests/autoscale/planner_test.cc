#include <autoscale/planner.h>
#include <gtest/gtest.h>

#include <limits>
#include <map>
#include <set>

#include "program/json_parts.h"
#include "site.h"
#include "situation_json.h"
#include "support/errors.h"

namespace wakedb::autoscale {
namespace {

using StepSet = std::multiset<std::map<std::string, std::string>>;

StepSet steps_in(std::string_view object) {
  StepSet steps;
  for (const program::JsonMember& member : program::json_members(object)) {
    if (member.name != "steps") continue;
    for (const std::string_view element : program::json_elements(member.value)) {
      std::map<std::string, std::string> step;
      for (const program::JsonMember& field : program::json_members(element))
        step[field.name] = field.value;
      steps.insert(step);
    }
  }
  return steps;
}

std::string vectors() { return testing::data_path("vectors/autoscale.jsonl"); }

TEST(Planner, GivesTheStepsOfEveryVector) {
  const std::vector<std::string> lines = testing::read_lines(vectors());
  ASSERT_EQ(lines.size(), 210);
  for (const std::string& line : lines) {
    const Situation situation = situation_from_json(line);
    EXPECT_EQ(steps_in(steps_to_json(plan(situation), situation)), steps_in(line)) << line;
  }
}

TEST(Planner, HandlesAHundredThousandServers) {
  Situation situation{.desired = {.count = 50'000}};
  for (int at = 0; at < 100'000; ++at) {
    const std::string name = std::to_string(at);
    situation.servers.push_back({name, ServerState::active, -at, name, {{"a", 80}, {"b", 80}}});
    situation.nodes.push_back({"a", name, name, 80});
  }
  // The newer half gains a node. Each of the others is marked, and its node drained.
  const std::vector<Step> steps = plan(situation);
  ASSERT_EQ(steps.size(), 150'000);
  EXPECT_EQ(std::get<AddNode>(steps[0]).server->id, "0");
  EXPECT_EQ(std::get<MarkDraining>(steps[50'000]).server->id, "99999");
}

TEST(Planner, ComparesTimesWithoutOverflow) {
  constexpr auto least = std::numeric_limits<std::int64_t>::min();
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  const auto times_out = [](std::int64_t created, std::int64_t now, std::int64_t timeout) {
    const Situation situation{.desired = {.count = 1, .build_timeout_s = timeout},
                              .now = now,
                              .servers = {{"s", ServerState::build, created}}};
    return !plan(situation).empty();
  };
  EXPECT_TRUE(times_out(least, most, most));
  EXPECT_TRUE(times_out(-1, most, most));
  EXPECT_FALSE(times_out(0, most, most));
  EXPECT_FALSE(times_out(most, least, 0));
}

TEST(Planner, RefusesAbsurdInputByName) {
  const auto refuses = [](ErrorCode code, std::string_view word, const Situation& situation) {
    return testing::throws(code, {word}, [&] { plan(situation); });
  };
  const Situation largest{.desired = {.count = max_count}};
  EXPECT_EQ(creations_in(plan(largest)), max_count);
  EXPECT_TRUE(refuses(ErrorCode::limit_exceeded, "count", {.desired = {.count = max_count + 1}}));
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  EXPECT_TRUE(refuses(invalid, "count", {.desired = {.count = -1}}));
  EXPECT_TRUE(refuses(invalid, "build_timeout_s", {.desired = {.build_timeout_s = -1}}));
  EXPECT_TRUE(refuses(invalid, "draining_timeout_s", {.desired = {.draining_timeout_s = -1}}));
  EXPECT_TRUE(refuses(invalid, "id", {.servers = {{"a"}, {"a"}}}));
  EXPECT_TRUE(refuses(invalid, "address",
                      {.servers = {{.id = "a", .address = "x"}, {.id = "b", .address = "x"}}}));
}

TEST(PlanCommand, PrintsTheStepsOfEveryVector) {
  testing::Process program({autoscale_program, "plan", vectors()});
  for (const std::string& line : testing::read_lines(vectors())) {
    EXPECT_EQ(steps_in(program.read_line().value()), steps_in(line)) << line;
  }
  const testing::Finished end = program.wait();
  EXPECT_EQ(end.exit_code, 0);
  EXPECT_EQ(end.out + end.err, "");
}

TEST(PlanCommand, NamesTheLineAndMemberThatItRefuses) {
  const std::string good =
      R"({"desired":{"launch_config":"v","count":1.0,"draining_timeout_s":0,"build_timeout_s":0},)"
      R"("now":5,"nodes":[],"servers":[{"id":"s","state":"active","created":1,"desired_lbs":[]}]})";
  const std::vector<std::array<std::string, 3>> cases{
      {"1.0", "1.5", "desired.count is 1.5"},
      {"1.0", "99999999999999999999", "desired.count is 9999"},
      {"1.0", "1000001", "over the limit of 1000000"},
      {"\"now\":5,", "", "now is missing"},
      {"\"now\":5", R"("now":5,"now":6)", "now is given twice"},
      {"created", "craeted", "servers[0].craeted is unknown"},
      {"active", "ACTIVE", "servers[0].state is \"ACTIVE\", but must be one of active"},
      {"\"nodes\":[]", "\"nodes\":[7]", "nodes[0] must be an object"}};
  for (const auto& [from, to, message] : cases) {
    const std::string bad = std::string(good).replace(good.find(from), from.size(), to);
    const auto end = testing::run({autoscale_program, "plan", "-"},
                                  std::string(good).append("\r\n").append(bad));
    EXPECT_EQ(end.exit_code, 1);
    EXPECT_EQ(end.out, "{\"steps\":[]}\n");
    EXPECT_NE(end.err.find("line 2: "), std::string::npos) << end.err;
    EXPECT_NE(end.err.find(message), std::string::npos) << end.err;
  }
}

}  // namespace
}  // namespace wakedb::autoscale
