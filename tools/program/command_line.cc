// The only source that includes CLI11, which is slow to compile.

#include "command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

namespace wakedb::program {
namespace {

// CLI11 wants the last word first, and would take the word after "--prefix=" as its value.
std::vector<std::string> for_cli11(const std::vector<std::string>& words) {
  std::vector<std::string> result;
  bool operands_only = false;
  for (const std::string& word : words) {
    operands_only = operands_only || word == "--";
    if (!operands_only && word.starts_with("--") && word.find('=') == word.size() - 1) {
      result.insert(result.end(), {word.substr(0, word.size() - 1), ""});
    } else {
      result.push_back(word);
    }
  }
  std::reverse(result.begin(), result.end());
  return result;
}

std::vector<const CLI::Option*> declare(CLI::App& app, const Parameter& parameter,
                                        std::size_t word_count) {
  const std::string name(parameter.name);
  if (parameter.is_operand()) {
    // A slot for each word: CLI11 would split a key such as "[a,b]" that went into a list.
    std::vector<const CLI::Option*> slots(parameter.repeated ? word_count : 1);
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
      slots[slot] = app.add_option(fmt::format("{}{}", name, slot));
    }
    return slots;
  }
  if (parameter.value.empty()) return {app.add_flag(name)->disable_flag_override()};
  return {app.add_option(name)->type_name(std::string(parameter.value))->take_all()};
}

void refuse_leftovers(const CLI::App& app) {
  for (const std::string& word : app.remaining()) {
    if (word == "--") continue;
    if (word.starts_with("--")) throw UsageError(fmt::format("unknown option {}", word));
    if (word.starts_with('-') && word.size() > 1) {
      throw UsageError(
          fmt::format("unknown option {}; put -- before a value that begins with -", word));
    }
    throw UsageError(fmt::format("unexpected argument \"{}\"", word));
  }
}

void check_count(const Parameter& parameter, std::size_t count) {
  if (count == 0 && (parameter.required || (parameter.is_operand() && !parameter.optional))) {
    throw UsageError(fmt::format("{} is missing", parameter.name));
  }
  if (count > 1 && !parameter.repeated && !parameter.value.empty()) {
    throw UsageError(fmt::format("{} may be given only once", parameter.name));
  }
}

}  // namespace

std::optional<Arguments> parse_command_line(const Command& command,
                                            const std::vector<std::string>& words) {
  CLI::App app;
  app.allow_extras();
  std::vector<std::vector<const CLI::Option*>> options;
  options.reserve(command.parameters.size());
  for (const Parameter& parameter : command.parameters) {
    options.push_back(declare(app, parameter, words.size()));
  }
  try {
    app.parse(for_cli11(words));
  } catch (const CLI::CallForHelp&) {
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  refuse_leftovers(app);

  Arguments::Values values;
  for (std::size_t index = 0; index < options.size(); ++index) {
    const Parameter& parameter = command.parameters[index];
    std::vector<std::string>& given = values[std::string(parameter.name)];
    for (const CLI::Option* option : options[index]) {
      given.insert(given.end(), option->results().begin(), option->results().end());
    }
    check_count(parameter, given.size());
  }
  return Arguments(std::move(values));
}

}  // namespace wakedb::program
