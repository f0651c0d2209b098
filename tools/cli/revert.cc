#include <fmt/format.h>
#include <wakedb/revert.h>

#include "change_output.h"
#include "inspect/revision_argument.h"
#include "parameters.h"
#include "program/json_string.h"
#include "program/quantities.h"
#include "transaction_output.h"

namespace wakedb::cli {
namespace {

constexpr Parameter revision_option{
    .name = "--revision", .value = "N", .help = "This transaction", .repeated = true};

void check_revert_usage(const Arguments& arguments) {
  for (const Parameter& choice : {revision_option, after_option, actor_option, type_option}) {
    if (arguments.has(choice.name)) return;
  }
  throw UsageError("choose the transactions to undo, with --revision, --after, --actor or --type");
}

RevertOptions revert_options(const Database& database, const Arguments& arguments) {
  RevertOptions options{.actors = arguments.all(actor_option.name),
                        .types = arguments.all(type_option.name),
                        .tables = arguments.all(table_option.name),
                        .skip_conflicts = arguments.has("--skip-conflicts"),
                        .dry_run = arguments.has("--dry-run")};
  for (const std::string& text : arguments.all(revision_option.name)) {
    const std::optional<Revision> revision = program::parse_whole_number(text);
    if (!revision) throw UsageError(fmt::format("--revision takes a number, not \"{}\"", text));
    options.revisions.push_back(*revision);
  }
  if (arguments.has(after_option.name)) {
    options.after = inspect::after_argument(database, arguments, after_option.name);
  }
  if (arguments.has(to_option.name)) {
    options.to = inspect::revision_argument(database, arguments, to_option.name);
  }
  return options;
}

TxnInfo description_of_revert(const Database& database, const Arguments& arguments) {
  const Schema schema = database.schema();
  if (!schema.messages().empty() && !arguments.has("--as-type") && !arguments.has("--dry-run")) {
    throw UsageError(fmt::format(
        "this schema declares message types, so name one for the revert, as in --as-type {}",
        schema.messages().front().name));
  }
  return {.type = text_or_empty(arguments, "--as-type"),
          .actor = text_or_empty(arguments, "--as"),
          .reason = text_or_empty(arguments, "--reason")};
}

std::string conflict_json(const RevertConflict& conflict) {
  return fmt::format(
      R"({{"conflict":{},"table":{},"key":{},"field":{},"revision":{},"changed_at":{}}})",
      program::json_string(conflict.message), program::json_string(conflict.table),
      conflict.key.empty() ? "null" : conflict.key,
      conflict.field.empty() ? "null" : program::json_string(conflict.field), conflict.revision,
      conflict.changed_at);
}

void print_outcome(Output& output, const Reverted& result, bool dry_run) {
  if (!output.for_people()) {
    return output.line(fmt::format(
        R"({{"revision":{},"dry_run":{},"reverts":[{}],"changes":{},"conflicts":{}}})",
        result.revision ? std::to_string(*result.revision) : "null", dry_run,
        fmt::join(result.reverts, ","), result.changes.size(), result.conflicts.size()));
  }
  if (result.changes.empty()) return output.line("There is nothing left to undo.");
  const std::string what = fmt::format("{}, in {}", revisions_text(result.reverts),
                                       program::counted(result.changes.size(), "row"));
  output.line(result.revision ? fmt::format("Revision {} undoes {}.", *result.revision, what)
                              : fmt::format("This would undo {}.", what));
}

void revert_transactions(const Arguments& arguments, Output& output) {
  check_revert_usage(arguments);
  const Database database =
      arguments.has("--dry-run") ? open_to_read(arguments) : open_to_manage(arguments);
  const RevertOptions options = revert_options(database, arguments);
  Reverted result;
  try {
    result = detail::try_revert(database, description_of_revert(database, arguments), options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    throw UsageError(error.what());
  }

  const Hide hide = hidden_fields(arguments);
  for (const Change& change : options.dry_run ? result.changes : Diff({})) {
    output.for_people() ? print_change(output, change, hide) : output.line(to_json(change, hide));
  }
  for (const RevertConflict& conflict : result.conflicts) {
    output.line(output.for_people() ? output.styled(Style::red, "conflict: " + conflict.message)
                                    : conflict_json(conflict));
  }
  if (result.conflicts.empty() || options.skip_conflicts) {
    return print_outcome(output, result, options.dry_run);
  }
  throw Error(ErrorCode::conflict,
              fmt::format("nothing {} written, because of {}; --skip-conflicts undoes the rest",
                          options.dry_run ? "would be" : "was",
                          program::counted(result.conflicts.size(), "conflict")));
}

}  // namespace

Command revert_command() {
  return {
      .name = "revert",
      .summary = "Undo transactions, and keep everyone's later work",
      .details =
          "It chooses the transactions that fit every option, and undoes them field by field\n"
          "in one new transaction. If one of those fields has been changed again since, it\n"
          "lists the conflicts, writes nothing and exits with 1.",
      .parameters = {database_operand,
                     revision_option,
                     after_option,
                     to_option,
                     actor_option,
                     type_option,
                     table_option,
                     {.name = "--as", .value = "ACTOR", .help = "The actor of the new transaction"},
                     {.name = "--as-type", .value = "T", .help = "Its message type"},
                     {.name = "--reason", .value = "TEXT", .help = "Its reason"},
                     {.name = "--skip-conflicts", .help = "Undo all that is not in conflict"},
                     {.name = "--dry-run", .help = "Only print what would change"},
                     reveal_flag,
                     timeout_option},
      .examples =
          {"wakedb revert state --actor rollout --after '2h ago' --dry-run",
           "wakedb revert state --revision 120 --as ana --as-type Undo --reason 'ticket 9'"},
      .run = revert_transactions};
}

}  // namespace wakedb::cli
