#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/cli_fixture.h"
#include "serve/client.h"
#include "serve/http.h"
#include "serve/raw_client.h"
#include "support/eventually.h"

namespace wakedb::testing {

/// A member of a JSON object, as JSON. Empty if there is none.
std::string member(std::string_view object, std::string_view name);
Words elements(std::string_view array);
/// That member of each of these objects.
Words members(const Words& objects, std::string_view name);

/// A frame as `wakedb events` prints it. Throws unless its last member was its "Position".
std::string without_position(const std::string& frame);

/// Succeeds if the answer has this status, and a JSON error that holds `part`.
::testing::AssertionResult refused(const Answer& answer, int status, std::string_view part);

/// For serve::answer(): a request over loopback from the user who runs the tests.
serve::Request own_request(std::string target);

/// Runs `wakedb serve` on a new database, at a free port of 127.0.0.1.
class ServeTest : public CliTest {
 protected:
  using CliTest::CliTest;
  void TearDown() override;

  /// `launcher` is a command that runs the server, such as prlimit with its options.
  void start(Words options = {}, Words launcher = {});
  /// Sends SIGTERM, after which the server must end with 0 and no complaint.
  void stop();

  void apply(std::string_view transactions) const { output({"apply", "-"}, transactions); }
  /// A transaction for each task from `first` to `last`.
  void add_tasks(int first, int last, std::string_view more = {}) const;
  /// Tasks 1 to 40, whose events are far more than a connection can buffer.
  void add_bulky_tasks() const;
  /// Leaves a stopped reconciler, for which every task has failed for good with this reason.
  void add_failing_reconciler(const std::string& name, const std::string& reason) const;

  Answer get(const std::string& target, const Ask& ask = {}) const {
    return fetch(url, target, ask);
  }
  /// The body of an answer that must be 200.
  std::string body(const std::string& target) const;
  /// The items of the member `list`, through all pages. `target` has a query already.
  Words all_pages(const std::string& target, std::string_view list) const;
  /// The value of a sample in /metrics, named without its prefix.
  std::string metric(const std::string& name) const;

  std::optional<Process> server;
  std::string url;
};

}  // namespace wakedb::testing
