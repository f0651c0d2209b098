#include "serve/serve_fixture.h"

#include <unistd.h>
#include <wakedb/reconciler.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "program/json_parts.h"

namespace wakedb::testing {

std::string member(std::string_view object, std::string_view name) {
  if (object.ends_with('\n')) object.remove_suffix(1);
  if (!object.starts_with('{') || !program::is_one_json_value(object)) {
    throw std::runtime_error("this is no JSON object: " + std::string(object));
  }
  for (const program::JsonMember& each : program::json_members(object)) {
    if (each.name == name) return std::string(each.value);
  }
  return {};
}

Words elements(std::string_view array) {
  if (!array.starts_with('[')) throw std::runtime_error("this is no array: " + std::string(array));
  const std::vector<std::string_view> parts = program::json_elements(array);
  return {parts.begin(), parts.end()};
}

Words members(const Words& objects, std::string_view name) {
  Words values;
  for (const std::string& object : objects) values.push_back(member(object, name));
  return values;
}

std::string without_position(const std::string& frame) {
  const std::string position = member(frame, "Position");
  const std::string end = R"(,"Position":)" + position + '}';
  if (!frame.ends_with(end) || !position.starts_with('"' + member(frame, "Revision") + ':')) {
    throw std::runtime_error("this frame lacks its position: " + frame);
  }
  return frame.substr(0, frame.size() - end.size()) + '}';
}

::testing::AssertionResult refused(const Answer& answer, int status, std::string_view part) {
  return ::testing::AssertionResult(answer.status == status &&
                                    !member(answer.body, "code").empty() &&
                                    contains(member(answer.body, "error"), part))
         << "it answered " << answer.status << " " << answer.body;
}

serve::Request own_request(std::string target) {
  return {.target = std::move(target), .host = "localhost", .user = ::geteuid()};
}

void ServeTest::TearDown() {
  if (server) stop();
}

void ServeTest::start(Words options, Words launcher) {
  if (std::ranges::count(options, "--listen") == 0) {
    options.insert(options.end(), {"--listen", "127.0.0.1:0"});
  }
  options.insert(options.begin(), "serve");
  for (std::string& word : command(options)) launcher.push_back(std::move(word));
  const std::optional<std::string> line = server.emplace(launcher).read_line();
  if (!line) throw std::runtime_error("the server did not start: " + server->wait().err);
  url = program::json_unquoted(member(*line, "url"));
}

void ServeTest::stop() {
  server->signal(SIGTERM);
  const Finished result = server->wait();
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_EQ(result.out + result.err, "");
  server.reset();
}

void ServeTest::add_tasks(int first, int last, std::string_view more) const {
  std::string lines;
  for (int id = first; id <= last; ++id) lines += transaction(put_task(id, more));
  apply(lines);
}

void ServeTest::add_bulky_tasks() const {
  std::string tags = R"(,"tags":[)";
  for (int tag = 0; tag < 30; ++tag) tags += '"' + std::string(4000, 'x') + "\",";
  tags.back() = ']';
  add_tasks(1, 40, tags);
}

void ServeTest::add_failing_reconciler(const std::string& name, const std::string& reason) const {
  Reconciler reconciler(Database::open(database),
                        {.name = name, .topics = {"Task"}, .reconcile = [&](const std::string&) {
                           return Outcome::terminal(reason);
                         }});
  ASSERT_TRUE(reconciler.wait_attempted(Process::patience));
  reconciler.stop();
}

std::string ServeTest::body(const std::string& target) const {
  const Answer answer = get(target);
  EXPECT_EQ(answer.status, 200) << target << ": " << answer.body;
  return answer.body;
}

Words ServeTest::all_pages(const std::string& target, std::string_view list) const {
  Words items;
  std::string cursor;
  while (true) {
    const std::string page = body(target + cursor);
    for (std::string& item : elements(member(page, list))) items.push_back(std::move(item));
    if (member(page, "next") == "null") return items;
    cursor = "&cursor=" + program::json_unquoted(member(page, "next"));
  }
}

std::string ServeTest::metric(const std::string& name) const {
  const std::string start = "wakedb_" + name + " ";
  for (const std::string& line : lines_of(body("/metrics"))) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return {};
}

}  // namespace wakedb::testing
