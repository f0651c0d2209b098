#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "support/files.h"
#include "support/process.h"

namespace wakedb::testing {

/// Headless Chromium, driven through the chromedriver on PATH. An element is named by a CSS
/// selector, and is waited for. Failures throw.
class Browser {
 public:
  Browser();
  ~Browser();

  void open(const std::string& url);
  void reload();
  std::string url();
  void click(std::string_view selector);
  /// Types `text`, and then Enter.
  void enter(std::string_view selector, std::string_view text);
  /// Runs the body of a function, and returns its result as JSON.
  std::string evaluate(std::string_view script);

  /// The text of all matching elements, joined by '|'.
  std::string text(std::string_view selector);
  /// Succeeds once that is `expected`.
  ::testing::AssertionResult shows(std::string_view selector, std::string_view expected);

 private:
  /// A WebDriver command of this session. Returns its value as JSON.
  std::string command(const char* method, const std::string& path, const std::string& body = {});
  /// The path of an element's commands.
  std::string find(std::string_view selector);

  TempDirectory profile_;
  Process driver_;
  std::string origin_;
  std::string session_ = "/session";
};

}  // namespace wakedb::testing
