#include "cli/manual.h"

#include <algorithm>
#include <regex>
#include <set>

#include "commands.h"
#include "support/capture.h"

namespace wakedb::testing {
namespace {

using Manual = CliTest;

/// The words of each call of wakedb in a line of shell, without quotes and redirections.
std::vector<Words> calls_in(const std::string& line) {
  // The groups: a comment or a call of CMake, a separator, a redirection, and a word.
  static const std::regex token(
      R"((#.*|\w+\(\w+)|([|;&()]|<\()|([0-9]?[<>]+&? *[^ |;&()]+)|((?:'[^']*'|"[^"]*"|[^ |;&()<>'"])+))");
  enum Group { separator = 2, word = 4 };
  std::vector<Words> commands(1);
  for (std::sregex_iterator match(line.begin(), line.end(), token), end; match != end; ++match) {
    if ((*match)[separator].matched) commands.emplace_back();
    if (!(*match)[word].matched) continue;
    std::erase_if(commands.back().emplace_back(match->str()),
                  [](char character) { return character == '\'' || character == '"'; });
  }
  std::erase_if(commands, [](const Words& words) {
    return words.size() < 2 || (words[0] != "wakedb" && !words[0].ends_with("bin/wakedb"));
  });
  return commands;
}

/// What the program says of these words, with commands that do nothing. Empty if they are right.
std::string complaint_about(const Words& words) {
  program::Program idle = cli::wakedb_program();
  for (program::Command& command : idle.commands) command.run = [](const auto&, auto&) {};
  std::vector<const char*> pointers;
  for (const std::string& word : words) pointers.push_back(word.c_str());
  return captured(stderr, [&] {
    captured(stdout,
             [&] { program::run(idle, static_cast<int>(pointers.size()), pointers.data()); });
  });
}

std::set<std::string> flags_in(const std::string& text) {
  static const std::regex flag(R"(\B(--[a-z][a-z0-9-]*|-[A-Z]\b))");
  return {std::sregex_token_iterator(text.begin(), text.end(), flag), {}};
}

TEST_F(Manual, AWrongLineWouldBeNoticed) {
  const std::vector<Words> calls =
      calls_in("echo 'a | b' | wakedb scna 'a b' 2>&1 >out && wakedb log db --tabel t # wakedb x");
  ASSERT_EQ(calls, (std::vector<Words>{{"wakedb", "scna", "a b"},
                                       {"wakedb", "log", "db", "--tabel", "t"}}));
  EXPECT_TRUE(contains(complaint_about(calls[0]), "unknown command"));
  EXPECT_TRUE(contains(complaint_about(calls[1]), "unknown option --tabel"));
}

TEST_F(Manual, EveryCommandLineInABlockParses) {
  int count = 0;
  for (const Page& page : read_manual()) {
    for (const std::string& line : shell_lines(page)) {
      for (const Words& call : calls_in(line)) {
        EXPECT_EQ(complaint_about(call), "") << page.path << ": " << line;
        ++count;
      }
    }
  }
  EXPECT_GE(count, 20);
}

TEST_F(Manual, ACommandInASentenceMayOnlyBeIncomplete) {
  int count = 0;
  for (const Page& page : read_manual()) {
    for (const std::string& span : code_spans(page)) {
      for (const Words& call : calls_in(span)) {
        if (call[1] == "COMMAND") continue;
        const std::string complaint = complaint_about(call);
        EXPECT_TRUE(complaint.empty() || contains(complaint, " missing (see"))
            << page.path << ": " << span << ": " << complaint;
        ++count;
      }
    }
  }
  EXPECT_GE(count, 20);
}

TEST_F(Manual, EveryExampleInTheHelpParses) {
  for (const program::Command& command : cli::wakedb_program().commands) {
    for (const std::string_view example : command.examples) {
      const std::vector<Words> calls = calls_in(std::string(example));
      EXPECT_FALSE(calls.empty()) << example;
      for (const Words& call : calls) EXPECT_EQ(complaint_about(call), "") << example;
    }
  }
}

TEST_F(Manual, NamesEveryFlag) {
  std::string text;
  for (const Page& page : read_manual()) {
    if (page.path.filename() != "README.md") text += page.text;
  }
  const std::set<std::string> named = flags_in(text);
  for (const program::Command& command : cli::wakedb_program().commands) {
    for (const program::Parameter& parameter : command.parameters) {
      EXPECT_TRUE(parameter.is_operand() || named.contains(std::string(parameter.name)))
          << command.name << ' ' << parameter.name;
    }
  }
}

TEST_F(Manual, TheTableOfCommandsHasEachOneWithFlagsThatExist) {
  const Words lines = lines_of(read_page("docs/commands.md").text);
  for (const program::Command& command : cli::wakedb_program().commands) {
    const std::string start = "| `" + std::string(command.name) + ' ';
    const auto row = std::ranges::find_if(
        lines, [&](const std::string& line) { return line.starts_with(start); });
    ASSERT_NE(row, lines.end()) << command.name;
    for (const std::string& flag : flags_in(*row)) {
      EXPECT_EQ(std::ranges::count(command.parameters, flag, &program::Parameter::name), 1)
          << command.name << ' ' << flag;
    }
  }
}

TEST_F(Manual, NamesEveryMemberOfStats) {
  output({"apply", "-"}, transaction(put_task(1)) + transaction(put_task(2)));
  output({"events", "--consumer", "audit", "--to", "1"});
  output({"trim", "--through", "1"});
  add_beats_table();
  const std::string stats = output({"stats"});
  const std::string page = read_page("docs/commands.md").text;
  const std::size_t start = page.find("\n## stats");
  const std::string section = page.substr(start, page.find("\n## ", start + 1) - start);
  const std::regex member(R"re("(\w+)":)re");
  ASSERT_TRUE(contains(stats, R"("actor":)"));
  for (std::sregex_iterator match(stats.begin(), stats.end(), member), end; match != end; ++match) {
    EXPECT_TRUE(contains(section, '`' + match->str(1) + '`')) << match->str(1);
  }
}

TEST_F(Manual, TheExamplesOfImportRun) {
  write_file(directory / "tasks.csv", "project,id,owner\nweb,7,ana\n");
  database = directory / "old";
  output({"init", "--schema", data_path("cli/tasks.fbs")});
  output({"apply", "-"}, transaction(put_task(8, R"(,"token":"s3cr3t-a")")));
  const std::string old_rows = output({"scan", "tasks", "--reveal"});
  database = directory / "new";
  output({"init", "--schema", data_path("cli/tasks.fbs")});

  for (const std::string& line : shell_lines(read_page("docs/import.md"))) {
    const Finished result = run(in_shell(directory.path(), line));
    EXPECT_EQ(result.exit_code, 0) << line << ": " << result.err;
  }
  EXPECT_EQ(output({"scan", "tasks", "--reveal"}), old_rows);
  database = directory / "state";
  EXPECT_EQ(output({"scan", "tasks"}), "{\"project\":\"web\",\"id\":7,\"owner\":\"ana\"}\n");
}

}  // namespace
}  // namespace wakedb::testing
