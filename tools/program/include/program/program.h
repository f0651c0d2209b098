#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "program/arguments.h"
#include "program/output.h"

namespace wakedb::program {

// A program describes its commands with these, and run() does the rest. The texts are literals.

/// Completion goes by what an operand or a value is called: FILE is a file, DB, DIR and NEW are
/// directories, TABLE is a table of DB, and "one|other" is a choice.
struct Parameter {
  /// "--limit" or "-I" for an option, or "TABLE" for an operand, which is required unless
  /// `optional`.
  std::string_view name = {};
  /// What an option's value is called, such as "N". Without it the option is a flag.
  std::string_view value = {};
  std::string_view help = {};
  bool required = false;
  /// It may be given many times. Of the operands, only the last may be.
  bool repeated = false;
  /// The last operand may be left out.
  bool optional = false;

  bool is_operand() const { return !name.starts_with('-'); }
};

struct Command {
  std::string_view name = {};
  /// One line, for the list of commands.
  std::string_view summary = {};
  /// Paragraphs for --help, wrapped at 80 columns.
  std::string_view details = {};
  /// Every command also takes --json and --help.
  std::vector<Parameter> parameters = {};
  std::vector<std::string_view> examples = {};
  /// It fails by throwing.
  std::function<void(const Arguments& arguments, Output& output)> run = {};
  /// Why it was left out of this build, if it was. It then fails with that, whatever it is given.
  std::string_view unavailable = {};
};

struct Program {
  std::string_view name = {};
  std::string_view summary = {};
  std::vector<Command> commands = {};
};

/// Runs the command that main()'s arguments name. A failure becomes one line on standard error.
/// Every program also has --version, and the commands help and completion.
/// Returns the exit code: 0 done; 1 refused, not found or timed out; 2 wrong usage; 3 damage; 4 the
/// position is trimmed or belongs to another history.
int run(const Program& program, int argc, const char* const* argv) noexcept;

}  // namespace wakedb::program
