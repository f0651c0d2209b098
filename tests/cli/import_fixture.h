#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "cli/cli_fixture.h"

namespace wakedb::testing {

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// Runs `wakedb import` on the table `items`.
class Import : public CliTest {
 protected:
  Import() : CliTest("cli/items.fbs") {}

  Finished load(std::string_view text, const Words& options = {}) const {
    Words words{"import", "items", "-"};
    words.insert(words.end(), options.begin(), options.end());
    return attempt(words, text);
  }
  std::string rows() const { return output({"scan", "items", "--reveal"}); }
  std::string row(int id) const { return output({"get", "items", std::to_string(id), "--reveal"}); }

  // Row 1, after an import that must succeed.
  std::string first_row(std::string_view text, const Words& options = {}) const {
    const Finished result = load(text, options);
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return row(1);
  }

  // Each is imported into a new database, and they must give the same rows.
  void expect_same(std::string_view text, const Words& options, std::string_view clean) {
    const auto rows_of = [&](std::string_view input, const Words& words) {
      database = directory / fmt::format("state-{}", ++database_count_);
      output({"init", "--schema", data_path("cli/items.fbs")});
      const Finished result = load(input, words);
      EXPECT_EQ(result.exit_code, 0) << input << result.err;
      return rows();
    };
    const std::string expected = rows_of(clean, {});
    EXPECT_EQ(rows_of(text, options), expected) << text;
  }

  void expect_refused(std::string_view text, const Words& parts, const Words& options = {}) const {
    const std::string log = output({"log"});
    EXPECT_TRUE(failed_with(load(text, options), 1, parts)) << text.substr(0, 200);
    EXPECT_EQ(output({"log"}), log);
  }

 private:
  int database_count_ = 0;
};

}  // namespace wakedb::testing
