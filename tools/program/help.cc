#include "help.h"

#include <fmt/format.h>

#include <algorithm>

namespace wakedb::program {
namespace {

using Entries = std::vector<std::pair<std::string, std::string_view>>;

std::string two_columns(const Entries& entries) {
  std::size_t width = 0;
  for (const auto& [term, help] : entries) width = std::max(width, term.size());
  std::string text;
  for (const auto& [term, help] : entries) text += fmt::format("  {:{}}  {}\n", term, width, help);
  return text;
}

std::string term_for(const Parameter& parameter) {
  return fmt::format("{}{}{}{}", parameter.name, parameter.value.empty() ? "" : " ",
                     parameter.value, parameter.repeated ? "..." : "");
}

}  // namespace

std::string program_help(const Program& program) {
  Entries entries;
  for (const Command& command : program.commands) {
    entries.emplace_back(command.name, command.summary);
  }
  return fmt::format(
      "Usage: {0} COMMAND ...\n\n{1}\n\nCommands:\n{2}\n"
      "Run \"{0} COMMAND --help\" for a command's options and examples.\n"
      "Run \"{0} --version\" for the version.\n",
      program.name, program.summary, two_columns(entries));
}

std::string command_help(const Program& program, const Command& command) {
  std::string text = fmt::format("Usage: {} {}", program.name, command.name);
  Entries entries;
  for (const Parameter& parameter : command.parameters) {
    if (parameter.optional) {
      text += " [" + term_for(parameter) + "]";
    } else if (parameter.is_operand() || parameter.required) {
      text += " " + term_for(parameter);
    }
    entries.emplace_back(term_for(parameter), parameter.help);
  }
  entries.emplace_back("--help", "Show this help");

  text += fmt::format(" [OPTIONS]\n\n{}.\n\n", command.summary);
  if (!command.details.empty()) text += fmt::format("{}\n\n", command.details);
  text += two_columns(entries);
  text += command.examples.size() == 1 ? "\nExample:\n" : "\nExamples:\n";
  for (const std::string_view example : command.examples) text += fmt::format("  {}\n", example);
  return text;
}

}  // namespace wakedb::program
