#include <fmt/format.h>
#include <fmt/ranges.h>
#include <wakedb/archive.h>
#include <wakedb/forget.h>

#include <algorithm>
#include <span>
#include <thread>

#include "inspect/key_argument.h"
#include "key_list.h"
#include "notice.h"
#include "parameters.h"
#include "program/json_string.h"
#include "program/quantities.h"
#include "program/terminal_text.h"
#include "progress_line.h"

namespace wakedb::cli {
namespace {

constexpr Duration time_between_erasure_attempts = std::chrono::milliseconds(250);
constexpr std::size_t most_voided_revisions_shown = 10;

void check_forget_usage(const Arguments& arguments) {
  if (arguments.has(key_operand.name) == arguments.has("--keys")) {
    throw UsageError(arguments.has("--keys") ? "give either KEY or --keys, and not both"
                                             : "KEY or --keys is missing");
  }
  if (arguments.has("--dry-run")) return;
  for (const std::string_view name : {"--actor", "--reason"}) {
    if (!text_or_empty(arguments, name).empty()) continue;
    throw UsageError(fmt::format("{} is missing", name));
  }
}

void say_who_holds_it_back(const Database& database, const TableDef& table, const KeyList& list) {
  const Forgotten trial = forget(database, table, list.keys, {.dry_run = true});
  for (const std::string& name : trial.held_back_by) {
    notice("forget", fmt::format("waiting for consumer '{}' to finish with these rows", name));
  }
}

/// Tries again until --timeout for as long as a consumer holds the erasure back.
Forgotten forget_when_free(const Database& database, const TableDef& table, const KeyList& list,
                           const Arguments& arguments) {
  ProgressLine progress;
  const bool dry_run = arguments.has("--dry-run");
  const ForgetOptions options{.actor = text_or_empty(arguments, "--actor"),
                              .reason = text_or_empty(arguments, "--reason"),
                              .dry_run = dry_run,
                              .force = arguments.has("--force"),
                              .progress = progress.by_share(dry_run ? "Searching" : "Erasing")};
  const auto timeout = arguments.duration(timeout_option.name);
  const Instant start = database.clock().steady();
  for (bool is_first = true;; is_first = false) {
    try {
      return forget(database, table, list.keys, options);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::conflict) throw;
      if (!timeout) {
        throw Error(error.code(), fmt::format("{} (see --timeout and --force)", error.what()));
      }
      const Duration waited = database.clock().steady() - start;
      if (std::chrono::floor<std::chrono::milliseconds>(waited) >= *timeout) {
        throw Error(ErrorCode::timed_out, fmt::format("gave up waiting: {}", error.what()));
      }
      progress.clear();
      if (is_first) say_who_holds_it_back(database, table, list);
      std::this_thread::sleep_for(time_between_erasure_attempts);
    }
  }
}

std::string forgotten_json(const Forgotten& result, bool dry_run, std::uint64_t live_rows) {
  std::vector<std::string> consumers;
  consumers.reserve(result.held_back_by.size());
  for (const std::string& name : result.held_back_by) {
    consumers.push_back(program::json_string(name));
  }
  return fmt::format(R"({{"revision":{},"dry_run":{},"rows":{},"changes":{},"unknown_keys":{},)"
                     R"("held_back_by":[{}],"voids_digests_at":[{}],"live_rows":{}}})",
                     result.revision ? std::to_string(*result.revision) : "null", dry_run,
                     result.rows, result.changes, result.unknown_keys.size(),
                     fmt::join(consumers, ","), fmt::join(result.voids_digests_at, ","), live_rows);
}

std::string voided_revisions_text(std::span<const Revision> revisions) {
  const auto shown = revisions.first(std::min(revisions.size(), most_voided_revisions_shown));
  std::string text = fmt::format("{}", fmt::join(shown, ", "));
  if (shown.size() == revisions.size()) return text;
  return fmt::format("{} and {} more up to {} (--json lists them)", text,
                     revisions.size() - shown.size(), revisions.back());
}

void print_forgotten(Output& output, const Forgotten& result, bool dry_run,
                     std::uint64_t live_rows) {
  if (!output.for_people()) return output.line(forgotten_json(result, dry_run, live_rows));
  const std::string what =
      fmt::format("the past of {}, in {}", program::counted(result.rows, "row"),
                  program::counted(result.changes, "change"));
  if (result.revision && result.rows == 0) {
    output.line(
        fmt::format("Only reconcilers' old failures were left to erase. Revision {} records that.",
                    *result.revision));
  } else if (result.revision) {
    output.line(fmt::format("Erased {}. Revision {} records that.", what, *result.revision));
  } else {
    output.line(result.rows == 0 ? "There is nothing to erase." : "This would erase " + what + ".");
  }
  if (live_rows > 0) {
    output.line(
        fmt::format("The present values of {} stay. To erase them too, delete or clear them first.",
                    program::counted(live_rows, "live row")));
  }
  for (const std::string& name : result.held_back_by) {
    output.line(fmt::format("Consumer '{}' {}.", program::printable(name),
                            dry_run ? "still needs some of it, and would hold the erasure back"
                                    : "still needed some of it"));
  }
  if (result.voids_digests_at.empty()) return;
  output.line(
      fmt::format("Release 1.0 wrote some of it, so earlier digests {} if they cover {}: {}.",
                  dry_run ? "would stop matching" : "no longer match",
                  result.voids_digests_at.size() == 1 ? "this revision" : "any of these revisions",
                  voided_revisions_text(result.voids_digests_at)));
}

std::string unknown_key_text(const TableDef& table, const std::vector<Value>& key) {
  std::string text;
  for (std::size_t part = 0; part < key.size(); ++part) {
    if (part > 0) text += '/';
    append_text(text, table.primary_key[part].leaf(), key[part]);
  }
  return fmt::format(R"(table "{}" has no row "{}", and no history of one)", table.name, text);
}

/// A mistyped key leaves someone's data in place, so it must not pass for a success.
void report_unknown_keys(const TableDef& table, const KeyList& list, const Forgotten& result,
                         bool reaches_archives) {
  const std::vector<std::size_t>& unknown = result.unknown_keys;
  if (unknown.empty()) return;
  const std::string more = reaches_archives ? "; an archive will erase any that it still has" : "";
  if (list.lines.empty())
    throw Error(ErrorCode::not_found, unknown_key_text(table, list.keys[0]) + more);
  for (const std::size_t at : unknown) {
    notice("forget",
           fmt::format("line {}: {}", list.lines[at], unknown_key_text(table, list.keys[at])));
  }
  throw Error(
      ErrorCode::not_found,
      fmt::format(
          "{} not found{}{}", program::counted(unknown.size(), "key"),
          result.revision && result.rows > 0 ? "; the past of the other rows is erased" : "",
          more));
}

/// Skipping the delete is an easy mistake, and it leaves the newest values in place.
std::uint64_t count_live_rows(const Database& database, const TableDef& table,
                              const KeyList& list) {
  if (table.dropped) return 0;
  const Snapshot now = database.snapshot();
  return static_cast<std::uint64_t>(std::ranges::count_if(
      list.keys, [&](const std::vector<Value>& key) { return now.get(table, key).has_value(); }));
}

void forget_rows(const Arguments& arguments, Output& output) {
  check_forget_usage(arguments);
  const bool dry_run = arguments.has("--dry-run");
  const Database database = dry_run ? open_to_read(arguments) : open_to_manage(arguments);
  const Schema schema = database.schema();
  const TableDef& table = schema.table_in_history(arguments.text(table_operand.name));
  KeyList list;
  std::optional<inspect::KeyArgument> typed;
  if (arguments.has("--keys")) {
    program::TextInput input(arguments.text("--keys"), {});
    list = read_key_list(input, table);
  } else {
    list.keys.push_back(typed.emplace(arguments, table, key_operand.name).values());
  }

  Forgotten result = forget_when_free(database, table, list, arguments);
  if (list.first_may_be_heading && list.keys.size() > 1) {
    std::erase(result.unknown_keys, std::size_t{0});
  }
  print_forgotten(output, result, dry_run, count_live_rows(database, table, list));
  output.flush();
  if (dry_run && !result.unknown_keys.empty() && database.snapshot().floor() > 0) {
    notice("forget",
           "history that was trimmed may still be in the files; `wakedb pack` removes it");
  }
  report_unknown_keys(table, list, result, !dry_run && has_archive(database));
}

}  // namespace

Command forget_command() {
  Parameter key = key_operand;
  key.optional = true;
  return {
      .name = "forget",
      .summary = "Erase the past of rows from every file, for good",
      .details =
          "A deleted row loses its key too, and a live row keeps its present values: so\n"
          "delete the row or clear its fields first. The log records who erased and why, but\n"
          "not which rows, so keep names out of the reason. Replicas repeat the erasure.\n"
          "Older backups, and events that were delivered, are out of its reach.\n\n"
          "Each line of --keys is a plain value, a JSON array of a key's parts, or a row as\n"
          "\"scan\" prints it. If a key is unknown, the rest are erased and it exits with 1.",
      .parameters =
          {database_operand,
           table_operand,
           key,
           {.name = "--keys",
            .value = "FILE",
            .help = "Many keys, one a line; - is standard input"},
           {.name = "--actor", .value = "A", .help = "Who erases; required unless --dry-run"},
           {.name = "--reason", .value = "TEXT", .help = "Why; required unless --dry-run"},
           {.name = "--dry-run", .help = "Only say what would be erased"},
           {.name = "--force", .help = "Erase even what a consumer has yet to read"},
           {.name = timeout_option.name,
            .value = timeout_option.value,
            .help = "Wait this long for consumers, or another writer"}},
      .examples = {"wakedb forget state tasks web 7 --dry-run",
                   "wakedb forget state tasks web 7 --actor ana --reason 'ticket 81'",
                   "wakedb forget state tasks --keys keys.txt --actor ana --reason 'May requests'"},
      .run = forget_rows};
}

}  // namespace wakedb::cli
