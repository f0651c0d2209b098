#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "support/files.h"
#include "support/process.h"

namespace wakedb::testing {

/// Headless Chromium, driven through the chromedriver on PATH. An element is named by a CSS
/// selector, and is waited for. Failures throw. It accepts any certificate.
class Browser {
 public:
  Browser();
  ~Browser();

  void open(const std::string& url);
  void reload();
  std::string url();
  void back();
  void resize(int width, int height);
  void click(std::string_view selector);
  /// Types wherever the focus is, a key at a time. A tab and a newline are Tab and Enter.
  void type(std::string_view text);
  /// Types `text` in place of what the element holds, and then Enter.
  void enter(std::string_view selector, std::string_view text);
  /// Runs the body of a function, and returns its result as JSON.
  std::string evaluate(std::string_view script);

  /// The text of all matching elements, joined by '|'.
  std::string text(std::string_view selector);
  /// Succeeds once that is `expected`.
  ::testing::AssertionResult shows(std::string_view selector, std::string_view expected);
  /// Succeeds once that holds `part`.
  ::testing::AssertionResult mentions(std::string_view selector, std::string_view part);
  /// Succeeds once a JavaScript expression is true.
  ::testing::AssertionResult reaches(std::string_view condition);

  /// Clicks, waits for the file that this saves, and returns its content.
  std::string download(std::string_view selector);

 private:
  /// A WebDriver command of this session. Returns its value as JSON.
  std::string command(const char* method, const std::string& path, const std::string& body = {});
  /// The path of an element's commands.
  std::string find(std::string_view selector);
  /// Sends an element a command. It tries again while the element is covered or being replaced.
  void act(std::string_view selector, const char* action, const std::string& body);

  TempDirectory profile_;
  TempDirectory downloads_;
  Process driver_;
  std::string origin_;
  std::string session_ = "/session";
};

}  // namespace wakedb::testing
