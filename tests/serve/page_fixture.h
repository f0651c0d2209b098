#pragma once

#include <fmt/format.h>

#include "serve/browser.h"
#include "serve/serve_fixture.h"

namespace wakedb::testing {

/// A browser takes long to start, so each of these tests covers several related behaviours.
class AuditPage : public ServeTest {
 protected:
  static constexpr std::string_view revisions = ".timeline > li > .revision";
  static constexpr std::string_view keys = ".grid .key";

  /// Opens a view, such as "table?name=tasks", of the running server.
  void visit(std::string_view view) { browser.open(fmt::format("{}/#/{}", url, view)); }

  /// Starts the server at the address that it had before.
  void start_again(Words options = {}) {
    options.insert(options.end(), {"--listen", url.substr(url.rfind('/') + 1)});
    start(std::move(options));
  }

  /// A transaction in which `actor` gives a task an owner, as a line.
  static std::string assignment(std::string_view actor, int id, std::string_view owner) {
    return fmt::format(R"({{"type":"AssignTask","actor":"{}","ops":[{}]}})"
                       "\n",
                       actor, put_task(id, fmt::format(R"(,"owner":"{}")", owner)));
  }

  ::testing::AssertionResult lists(int count, std::string_view selector) {
    return browser.reaches(
        fmt::format("document.querySelectorAll('{}').length === {}", selector, count));
  }

  Browser browser;
};

}  // namespace wakedb::testing
