#include "cli/cli_fixture.h"

#include <wakedb/database.h>

#include <sstream>
#include <utility>

#include "support/eventually.h"

namespace wakedb::testing {

Words wakedb_with(Words words) {
  words.insert(words.begin(), WAKEDB_PROGRAM);
  return words;
}

Words lines_of(std::string_view text) {
  Words lines;
  std::istringstream stream{std::string(text)};
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

::testing::AssertionResult failed_with(const Finished& result, int exit_code, const Words& parts) {
  bool matches = result.exit_code == exit_code && lines_of(result.err).size() == 1 &&
                 !contains(result.err, "s3cr3t-");
  for (const std::string& part : parts) matches = matches && contains(result.err, part);
  return ::testing::AssertionResult(matches)
         << "it exited with " << result.exit_code << " and said: " << result.err;
}

CliTest::CliTest(std::string_view schema) { output({"init", "--schema", data_path(schema)}); }

Words CliTest::command(Words words) const {
  words.insert(words.begin() + 1, database);
  return wakedb_with(std::move(words));
}

Finished CliTest::attempt(Words words, std::string_view input,
                          const ProcessOptions& options) const {
  return run(command(std::move(words)), input, options);
}

std::string CliTest::output(Words words, std::string_view input,
                            const ProcessOptions& options) const {
  SCOPED_TRACE(::testing::PrintToString(words));
  const Finished result = attempt(std::move(words), input, options);
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_EQ(result.err, "");
  return result.out;
}

std::string CliTest::transaction(std::string_view ops) {
  return R"({"type":"AddTask","ops":[)" + std::string(ops) + "]}\n";
}

std::string CliTest::put_task(int id, std::string_view more) {
  return R"({"put":"tasks","row":{"project":"web","id":)" + std::to_string(id) + std::string(more) +
         "}}";
}

void CliTest::add_beats_table() const {
  output({"migrate", "--schema", "-"}, read_file(data_path("cli/tasks.fbs")) + R"(
      table Beat (stored: "beats", primary_key: "id", topic: "Beat", history: "1s") {
        id: int; note: string;
      })");
}

std::string CliTest::put_beat(int id, std::string_view note) {
  return R"({"put":"beats","row":{"id":)" + std::to_string(id) + R"(,"note":")" +
         std::string(note) + R"("}})";
}

void CliTest::expire_beats_through(std::uint64_t revision) const {
  const auto has_expired = [&] {
    output({"pack"});
    return ::testing::Test::HasFailure() ||
           Database::open(database, {.read_only = true}).snapshot().floor("beats") >= revision;
  };
  ASSERT_TRUE(eventually(has_expired, std::chrono::milliseconds(250)));
}

}  // namespace wakedb::testing
