#include "format/story.h"

#include "support/manual_clock.h"

namespace wakedb::testing::story {
namespace {

/// Large, so that the log has segments for the trim to remove, and a seal among those that it
/// keeps.
Write blob(char filler) {
  return {"blobs", R"(["AP8A"])",
          R"({"hash":"AP8A","content":")" + std::string(20000, filler) + R"("})"};
}

Write task(const std::string& project, int id, const std::string& members, std::string event) {
  const std::string number = std::to_string(id);
  return {"tasks", "[\"" + project + "\"," + number + "]",
          R"({"project":")" + project + R"(","id":)" + number + "," + members + "}",
          std::move(event)};
}

std::vector<Step> before_the_floor() {
  return {{},
          {.type = "Assign",
           .actor = "ana",
           .writes = {task("web", 1, R"("owner":"ana","slug":"home","token":"t0")", ""),
                      task("web", 2, R"("owner":"ana")", ""), task("old", 1, R"("owner":"cy")", ""),
                      blob('a')}},
          {.type = "Tidy", .writes = {blob('b'), {"tasks", R"(["old",1])"}}},
          {.type = "Tidy", .writes = {blob('c')}},
          {.type = "Assign",
           .actor = "bo",
           .index = 40,
           .writes = {task("web", -7,
                           R"("owner":"zoë","tags":["red","big"],"weight":-0.5,"state":"Failed",)"
                           R"("place":{"city":"Oslo","at":{"x":1.5,"y":-2}},"spec":{"cpu":[1,2]})",
                           "")}}};
}

std::vector<Step> after_the_floor() {
  const auto text = [](char last) { return R"("text":")" + long_text(last) + "\""; };
  return {{.type = "Assign",
           .actor = "ana",
           .reason = "ticket 12",
           .index = 50,
           .writes = {task("web", 1, R"("owner":"bo","slug":"home","token":"t1","note":"hush")",
                           "Task Assigned update web/1 web bo"),
                      task("api", 3, R"("owner":"cy","tags":["red"],"weight":2,)" + text('z'),
                           "Task Assigned insert api/3 api cy"),
                      task("api", 4, R"("place":{"city":"Oslo"},"state":"Running",)" + text('a'),
                           "Task Assigned insert api/4 api ")}},
          {.type = "Assign",
           .actor = "bo",
           .writes = {{"tasks", R"(["web",2])", "", "Task Assigned delete web/2 web ana"}}},
          {.actor = "installer", .reason = "version 2"},
          {.type = "Tidy",
           .actor = "janitor",
           .writes = {blob('d'), task("tmp", 1, R"("owner":"bo")", "")}},
          {.type = "Assign",
           .actor = "cy",
           .index = 70,
           .writes = {task("web", 2, R"("owner":"cy","slug":"docs","priority":200)",
                           "Task Assigned insert web/2 web cy"),
                      {"alarms", "[true,9]", R"({"on":true,"level":9})",
                       "Alarm Assigned insert true/9  "},
                      {"alarms", "[false,4000000000]", R"({"on":false,"level":4000000000})",
                       "Alarm Assigned insert false/4000000000  "}}},
          {.type = "Assign",
           .actor = "ana",
           .reason = "two\nlines",
           .writes = {task("web", 1, R"("owner":"ana","slug":"start","weight":-3,"priority":1)",
                           "Task Assigned update web/1 web ana"),
                      {"alarms", "[true,9]"}}},
          {.type = "Tidy", .actor = "janitor", .writes = {{"tasks", R"(["tmp",1])"}}}};
}

}  // namespace

const std::vector<Step>& steps() {
  static const std::vector<Step> all = [] {
    std::vector<Step> joined = before_the_floor();
    for (Step& step : after_the_floor()) joined.push_back(std::move(step));
    return joined;
  }();
  return all;
}

Time time_of(Revision revision) {
  return ManualClock::start + std::chrono::minutes(static_cast<int>(revision));
}

std::string long_text(char last) { return std::string(600, 'x') + last; }

}  // namespace wakedb::testing::story
