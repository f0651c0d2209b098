#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>

#include "notice.h"
#include "parameters.h"
#include "program/text_input.h"
#include "sql_output.h"

namespace wakedb::cli {
namespace {

constexpr std::size_t longest_statement_bytes = std::size_t{16} << 20;

/// While it lives, Ctrl-C ends the running query, or the one being typed, rather than the program.
class QueryInterruption {
 public:
  explicit QueryInterruption(const sql::Connection& connection) {
    target = connection.handle();
    std::signal(SIGINT, [](int) {
      has_come = true;
      sqlite3_interrupt(target);
    });
  }
  ~QueryInterruption() { std::signal(SIGINT, SIG_DFL); }
  QueryInterruption(const QueryInterruption&) = delete;
  QueryInterruption& operator=(const QueryInterruption&) = delete;

  /// Whether there has been one since the last call.
  static bool take() { return has_come.exchange(false); }

 private:
  static inline std::atomic<sqlite3*> target;
  static inline std::atomic<bool> has_come;
};

std::string table_names(const Schema& schema) {
  std::string names;
  for (const TableDef& table : schema.tables()) names += table.name + ", ";
  return names + "wakedb_transactions and wakedb_changes";
}

class SqlRunner {
 public:
  SqlRunner(const Arguments& arguments, Output& output)
      : is_csv_(wants_csv(arguments)),
        database_(open_to_read(arguments)),
        connection_(database_, hidden_fields(arguments)),
        output_(output) {}

  void run(std::string_view statements) {
    while (std::optional<sql::Statement> statement = prepare(statements)) {
      if (sqlite3_bind_parameter_count(statement->handle()) > 0) {
        throw Error(ErrorCode::invalid_argument,
                    "the statement has a parameter, which would be NULL; write its value instead");
      }
      print_result(output_, *statement, is_csv_);
    }
    output_.flush();
  }

  /// Runs each statement as soon as its last line has come.
  void run_standard_input() {
    const bool is_typed = ::isatty(STDIN_FILENO) == 1;
    std::string text;
    const auto prompt = [&](bool) {
      if (is_typed) std::fputs(text.empty() ? "sql> " : "...> ", stderr);
    };
    std::optional<QueryInterruption> interruption;
    if (is_typed) {
      interruption.emplace(connection_);
      notice("sql", fmt::format("the tables are {}. End a statement with ; and leave with Ctrl-D",
                                table_names(database_.schema())));
    }
    program::TextInput input("-", {.before_read = prompt});
    std::size_t searched = 0;
    for (std::string more; input.read_some(more); more.clear()) {
      if (QueryInterruption::take()) text.resize(searched = 0);
      text += more;
      while (const std::optional<std::size_t> end = end_of_statements(text, searched)) {
        run_lines(text.substr(0, *end), is_typed);
        text.erase(0, *end);
        searched = 0;
      }
      if (text.size() > longest_statement_bytes) {
        throw Error(ErrorCode::limit_exceeded,
                    fmt::format("line {}: the statement is over the limit of {} MiB", line_,
                                longest_statement_bytes >> 20U));
      }
    }
    run_lines(text, is_typed);
  }

 private:
  std::optional<sql::Statement> prepare(std::string_view& statements) const {
    try {
      return connection_.prepare(statements);
    } catch (const Error& error) {
      if (!std::string_view(error.what()).starts_with("no such table")) throw;
      throw Error(error.code(),
                  fmt::format("{}; there are {}", error.what(), table_names(database_.schema())));
    }
  }

  /// The end of the first line that completes a statement, or that is all there is and is blank. It
  /// looks only at lines that end beyond `searched`, and moves that on.
  static std::optional<std::size_t> end_of_statements(const std::string& text,
                                                      std::size_t& searched) {
    for (std::size_t end = 0; (end = text.find('\n', searched)) != text.npos;) {
      const std::string_view line = std::string_view(text).substr(searched, end - searched);
      const bool is_blank = searched == 0 && line.find_first_not_of(" \t\r") == line.npos;
      searched = end + 1;
      if (is_blank ||
          (line.find(';') != line.npos && sqlite3_complete(text.substr(0, end).c_str()) != 0)) {
        return searched;
      }
    }
    return std::nullopt;
  }

  /// Someone who is typing goes on after a mistake, and a script does not.
  void run_lines(std::string lines, bool is_typed) {
    // To SQLite, only a line feed ends a comment.
    if (lines.find('\n') == std::string::npos) std::ranges::replace(lines, '\r', '\n');
    const std::size_t first_line = line_;
    line_ += static_cast<std::size_t>(std::ranges::count(lines, '\n'));
    try {
      run(lines);
    } catch (const Error& error) {
      if (!is_typed)
        throw Error(error.code(), fmt::format("line {}: {}", first_line, error.what()));
      output_.flush();
      notice("sql", error.what());
    }
  }

  const bool is_csv_;
  const Database database_;
  const sql::Connection connection_;
  Output& output_;
  std::size_t line_ = 1;
};

void run_sql(const Arguments& arguments, Output& output) {
  SqlRunner runner(arguments, output);
  const std::string_view query = text_or_empty(arguments, "QUERY");
  arguments.has("QUERY") && query != "-" ? runner.run(query) : runner.run_standard_input();
}

}  // namespace

Command sql_command() {
  return {.name = "sql",
          .summary = "Query tables, their past and the log with SQL",
          .details =
              "It runs SQLite, and only reads. Each stored table has a column for each field, and\n"
              "tasks(REV) is that table as of a revision or a time. wakedb_transactions has\n"
              "revision, time, type, actor and reason. wakedb_changes adds table_name, op, key,\n"
              "before, after and fields. With no QUERY, it reads statements from standard input.",
          .parameters = {database_operand,
                         {.name = "QUERY", .help = "One statement or several", .optional = true},
                         csv_flag,
                         reveal_flag},
          .examples = {"wakedb sql state 'SELECT owner, count(*) FROM tasks GROUP BY 1'",
                       "wakedb sql state \"SELECT * FROM tasks('7d ago')\" --csv"},
          .run = run_sql};
}

}  // namespace wakedb::cli
