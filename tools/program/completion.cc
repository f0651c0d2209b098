#include "completion.h"

#include <fmt/format.h>
#include <wakedb/database.h>

#include <algorithm>
#include <map>
#include <span>

#include "program/text_parts.h"
#include "typed_words.h"

namespace wakedb::program {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view bash_function = R"bash(# shellcheck shell=bash
_wakedb_complete() {
  local program=$1 answer
  [[ $program != \~/* ]] || program=$HOME/${program:2}
  mapfile -t answer < <("$program" __complete "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
  COMPREPLY=("${answer[@]:1}")
  case ${answer[0]-} in
    files) compopt -o default ;;
    directories) compopt -o dirnames ;;
  esac
}
)bash";

// What the finished words after a command's name amount to.
class PartialCommand {
 public:
  explicit PartialCommand(const Command& command) : command_(command) {}

  void add(std::string_view word) {
    if (awaited_ != nullptr) {
      awaited_ = nullptr;
    } else if (word == "--" && !operands_only_) {
      operands_only_ = true;
    } else if ((word.starts_with("--") || word == "-I") && !operands_only_) {
      const Parameter* found = option(word);
      if (found == nullptr) return;
      given_[found->name] = word;
      if (word == found->name && !found->value.empty()) awaited_ = found;
    } else if (const Parameter* operand = next_operand()) {
      given_[operand->name] = word;
    }
  }

  /// The option whose value comes next, if any.
  const Parameter* awaited() const { return awaited_; }
  bool operands_only() const { return operands_only_; }

  /// The option that "--name" or "--name=value" names, if any.
  const Parameter* option(std::string_view word) const {
    const auto found =
        std::ranges::find(command_.parameters, word.substr(0, word.find('=')), &Parameter::name);
    return found == command_.parameters.end() ? nullptr : &*found;
  }

  const Parameter* next_operand() const {
    for (const Parameter& parameter : command_.parameters) {
      if (parameter.is_operand() && is_open(parameter)) return &parameter;
    }
    return nullptr;
  }

  Words open_options() const {
    Words names{"--help"};
    for (const Parameter& parameter : command_.parameters) {
      if (!parameter.is_operand() && is_open(parameter)) names.emplace_back(parameter.name);
    }
    return names;
  }

  /// Empty if it has not been given.
  std::string operand(std::string_view name) const {
    return given_.contains(name) ? given_.at(name) : "";
  }

 private:
  bool is_open(const Parameter& parameter) const {
    return parameter.repeated || !given_.contains(parameter.name);
  }

  const Command& command_;
  std::map<std::string_view, std::string> given_;
  const Parameter* awaited_ = nullptr;
  bool operands_only_ = false;
};

std::string offer(const Words& words, std::string_view beginning) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  std::string answer = "words\n";
  for (const std::string& word : words) {
    // The shell puts a word on the command line as it is, and some come from a file.
    if (word.starts_with(beginning) && word.find_first_not_of(plain) == std::string::npos) {
      answer += word + '\n';
    }
  }
  return answer;
}

// The tables of DB, or the indexes of TABLE. A database that will not open at once has none.
Words names_in_database(const PartialCommand& typed, bool indexes) try {
  const Schema schema =
      Database::open(typed.operand("DB"),
                     {.read_only = true, .lock_timeout = std::chrono::milliseconds(500)})
          .schema();
  Words names;
  if (indexes) {
    for (const IndexDef& index : schema.table(typed.operand("TABLE")).indexes) {
      names.push_back(index.name);
    }
  } else {
    for (const TableDef& table : schema.tables()) names.push_back(table.name);
  }
  return names;
} catch (const Error&) {
  return {};
}

// The alternatives in "one|other". A capital marks a blank for the user to fill, as in
// exec:PROGRAM.
Words choices(std::string_view text) {
  Words words;
  for (const std::string_view word : split(text, '|')) {
    if (word == lower_case(word)) words.emplace_back(word);
  }
  return words;
}

std::string complete_value(const PartialCommand& typed, const Parameter& parameter,
                           std::string_view beginning) {
  const std::string_view kind = parameter.is_operand() ? parameter.name : parameter.value;
  if (kind == "FILE") return "files\n";
  if (kind == "DB" || kind == "NEW" || kind == "DIR") return "directories\n";
  if (kind == "SHELL") return offer({"bash"}, beginning);
  const bool is_index = parameter.name == "--index";
  if (is_index || kind == "TABLE" || parameter.name == "--table") {
    return offer(names_in_database(typed, is_index), beginning);
  }
  return offer(choices(kind), beginning);
}

std::string complete_argument(const Command& command, std::span<const std::string> before,
                              std::string_view beginning) {
  PartialCommand typed(command);
  for (const std::string& word : before) typed.add(word);
  if (typed.awaited() != nullptr) return complete_value(typed, *typed.awaited(), beginning);

  const Parameter* operand = typed.next_operand();
  if (operand != nullptr && (typed.operands_only() || !beginning.starts_with('-'))) {
    return complete_value(typed, *operand, beginning);
  }
  if (typed.operands_only()) return offer({}, beginning);
  // To bash, what follows the = is a word of its own.
  const std::size_t equals = beginning.find('=');
  const Parameter* option = equals == std::string_view::npos ? nullptr : typed.option(beginning);
  if (option != nullptr) return complete_value(typed, *option, beginning.substr(equals + 1));
  return offer(typed.open_options(), beginning);
}

}  // namespace

Command completion_command(std::string_view program_name, std::string_view example) {
  return {.name = "completion",
          .summary = "Print the script that completes this program's commands in a shell",
          .parameters = {{.name = "SHELL", .help = "bash"}},
          .examples = {example},
          .run = [program_name](const Arguments& arguments, Output& output) {
            if (const std::string& shell = arguments.text("SHELL"); shell != "bash") {
              throw UsageError(fmt::format(R"(there is completion for bash, not "{}")", shell));
            }
            output.write(bash_function);
            output.line(fmt::format("complete -F _wakedb_complete {}", program_name));
          }};
}

std::string completions(const Program& program, std::string_view line) {
  std::vector<TypedWord> typed = typed_words(line);
  if (typed.back().redirected) return "files\n";
  const std::string beginning = typed.back().text;
  Words before;
  for (std::size_t place = 1; place + 1 < typed.size(); ++place) {
    if (!typed[place].redirected) before.push_back(std::move(typed[place].text));
  }
  if (!before.empty() && before[0] == "--json") before.erase(before.begin());

  Words names;
  for (const Command& command : program.commands) {
    if (!before.empty() && before[0] == command.name) {
      return complete_argument(command, std::span(before).subspan(1), beginning);
    }
    names.emplace_back(command.name);
  }
  if (!before.empty()) return offer(before == Words{"help"} ? names : Words{}, beginning);
  names.emplace_back("help");
  return offer(beginning.starts_with('-') ? Words{"--help", "--version"} : names, beginning);
}

}  // namespace wakedb::program
