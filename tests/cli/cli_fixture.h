#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"
#include "support/process.h"

namespace wakedb::testing {

using Words = std::vector<std::string>;

/// The command line that runs the wakedb program with these words.
Words wakedb_with(Words words);

Words lines_of(std::string_view text);
bool contains(std::string_view text, std::string_view part);

/// Succeeds if the program exited so, with one line on standard error that holds each of `parts`
/// and no secret.
::testing::AssertionResult failed_with(const Finished& result, int exit_code, const Words& parts);

/// Runs the real program on a new database.
class CliTest : public ::testing::Test {
 protected:
  /// `schema` is under tests/data.
  explicit CliTest(std::string_view schema = "cli/tasks.fbs");

  /// `words` is a command and its arguments, without the database.
  Words command(Words words) const;
  Finished attempt(Words words, std::string_view input = {},
                   const ProcessOptions& options = {}) const;
  /// The output of a command that must succeed and say nothing else.
  std::string output(Words words, std::string_view input = {},
                     const ProcessOptions& options = {}) const;

  /// A transaction of these ops, as a line.
  static std::string transaction(std::string_view ops);
  /// An op that puts a task of the project "web". `more` is further members, each after a comma.
  static std::string put_task(int id, std::string_view more = {});

  /// Adds the table "beats", with the topic "Beat" and one second of history, in one revision.
  void add_beats_table() const;
  static std::string put_beat(int id, std::string_view note);
  /// Packs until the changes to "beats" through this revision have expired.
  void expire_beats_through(std::uint64_t revision) const;

  TempDirectory directory;
  std::string database = directory / "state";
};

}  // namespace wakedb::testing
