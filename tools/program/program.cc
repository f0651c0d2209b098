#include "program/program.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <wakedb/error.h>
#include <wakedb/version.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "command_line.h"
#include "completion.h"
#include "help.h"
#include "program/terminal_text.h"

namespace wakedb::program {
namespace {

enum ExitCode : int { done = 0, refused = 1, wrong_usage = 2, damage = 3, lost_position = 4 };

ExitCode exit_code_for(ErrorCode code) {
  if (code == ErrorCode::damaged) return damage;
  return code == ErrorCode::trimmed || code == ErrorCode::other_history ? lost_position : refused;
}

void prepare_process() {
  // A file that took the number of a closed stream would receive its output. Opening the stand-in
  // the wrong way round keeps each use of it an error.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) >= 0) continue;
    ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
  // These become failed writes. Unlike SIG_IGN, a handler is not passed on to other programs.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, [](int) {});
}

void print(std::string_view text) {
  Output output(false);
  output.write(text);
  output.flush();
}

const Command& find_command(const Program& program, std::string_view name) {
  const auto found = std::ranges::find(program.commands, name, &Command::name);
  if (found == program.commands.end()) {
    throw UsageError(fmt::format("unknown command \"{}\"", name));
  }
  return *found;
}

// Extends `invocation`, for messages, once the command is known.
void dispatch(const Program& program, std::vector<std::string> words, std::string& invocation) {
  if (words[0] == "--version") return print(fmt::format("{} {}\n", program.name, WAKEDB_VERSION));
  if (words[0] == completion_request && words.size() == 2) {
    return print(completions(program, words[1]));
  }
  if (words[0] == "help" || words[0] == "--help" || words[0] == "-h") {
    return print(words.size() == 1 ? program_help(program)
                                   : command_help(program, find_command(program, words[1])));
  }
  if (words[0] == "--json" && words.size() > 1) std::swap(words[0], words[1]);

  const Command& command = find_command(program, words[0]);
  invocation += fmt::format(" {}", command.name);
  if (!command.unavailable.empty()) throw std::runtime_error(std::string(command.unavailable));
  words.erase(words.begin());
  const std::optional<Arguments> arguments = parse_command_line(command, words);
  if (!arguments) return print(command_help(program, command));

  Output output(arguments->has("--json"));
  command.run(*arguments, output);
  output.flush();
}

int run_and_report(const Program& program, const std::vector<std::string>& words) {
  if (words.empty()) {
    std::fputs(program_help(program).c_str(), stderr);
    return wrong_usage;
  }
  std::string invocation(program.name);
  const auto report = [&](ExitCode code, std::string_view message) {
    std::fputs(fmt::format("{}: {}\n", invocation, printable(message)).c_str(), stderr);
    return code;
  };
  try {
    dispatch(program, words, invocation);
    return done;
  } catch (const OutputClosed&) {
    return done;
  } catch (const UsageError& error) {
    return report(wrong_usage, fmt::format("{} (see \"{} --help\")", error.what(), invocation));
  } catch (const Error& error) {
    return report(exit_code_for(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return report(refused, "out of memory");
  } catch (const std::exception& error) {
    return report(refused, error.what());
  }
}

}  // namespace

int run(const Program& program, int argc, const char* const* argv) noexcept {
  try {
    prepare_process();
    const std::string example = fmt::format("source <({} completion bash)", program.name);
    Program whole = program;
    whole.commands.push_back(completion_command(program.name, example));
    for (Command& command : whole.commands) {
      command.parameters.push_back({.name = "--json", .help = "Print as if to a pipe: JSON Lines"});
    }
    return run_and_report(whole, {argv + std::min(argc, 1), argv + argc});
  } catch (...) {
    std::fputs("failed, and could not put the reason into words\n", stderr);
    return refused;
  }
}

}  // namespace wakedb::program
