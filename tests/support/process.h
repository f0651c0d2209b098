#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb::testing {

struct ProcessOptions {
  /// NAME=value entries to add to the environment.
  std::vector<std::string> environment = {};
  /// Standard output is a terminal, 100 columns wide.
  bool terminal = false;
  /// Standard output goes to this existing file instead.
  std::string output_path = {};
  /// If the tests run as root, the program runs as nobody, so that file permissions apply to it.
  bool unprivileged = false;
};

struct Finished {
  /// As a shell gives it: 128 plus the number of a signal that ended the program.
  int exit_code = 0;
  /// All that read_line() did not take.
  std::string out;
  std::string err;
};

/// A running program, started without a shell, and killed if this object goes first. A call that
/// is still blocked at its deadline throws. One thread at a time may use it.
class Process {
 public:
  using Timeout = std::chrono::milliseconds;
  static constexpr Timeout patience = std::chrono::minutes(2);

  explicit Process(std::vector<std::string> arguments, const ProcessOptions& options = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Feeds standard input. False if the program stopped reading before the end of `text`.
  bool write(std::string_view text, Timeout timeout = patience);
  /// The next line of standard output, without its newline. Empty at the end of the output.
  std::optional<std::string> read_line(Timeout timeout = patience);

  void close_input();
  /// Stops reading standard output, as `head` does.
  void close_output();
  void signal(int number) const;

  /// Waits for the program to end, leaving its input open.
  Finished wait(Timeout timeout = patience);

 private:
  using Instant = std::chrono::steady_clock::time_point;

  // Moves whatever bytes can move on the three streams, so that none of them blocks the program.
  void exchange(std::string_view& input, Instant deadline);

  std::string name_;
  int id_ = -1;
  int input_ = -1;
  int output_ = -1;
  int errors_ = -1;
  Finished seen_;
};

/// Runs a program to its end, with `input` as all of its standard input.
Finished run(std::vector<std::string> arguments, std::string_view input = {},
             const ProcessOptions& options = {});

}  // namespace wakedb::testing
