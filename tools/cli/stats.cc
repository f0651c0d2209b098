#include <fmt/format.h>
#include <fmt/ranges.h>
#include <wakedb/json.h>
#include <wakedb/replica.h>

#include "clock_stretches.h"
#include "parameters.h"
#include "program/json_string.h"
#include "program/quantities.h"
#include "text_table.h"

namespace wakedb::cli {
namespace {

/// The members that tell what has been trimmed, and what keeps the rest, each after a comma.
std::string retention_json(const Stats& stats) {
  std::string json = R"(,"held_back_by":)";
  if (const auto& consumer = stats.held_back_by) {
    const Revision revision = consumer->position.revision;
    json += fmt::format(R"({{"name":{},"revision":{},"lag":{}}})",
                        program::json_string(consumer->name), revision, stats.revision - revision);
  } else {
    json += "null";
  }
  json += R"(,"last_trim":)";
  if (!stats.last_trim) return json + "null";
  return json + fmt::format(R"({{"time":"{}","actor":{}}})", to_string(stats.last_trim->time),
                            program::json_string(stats.last_trim->actor));
}

/// The members that tell what has failed in the background, each after a comma.
std::string errors_json(const Stats& stats) {
  std::vector<std::string> counts;
  counts.reserve(stats.background_errors.size());
  for (const auto& [task, errors] : stats.background_errors) {
    counts.push_back(fmt::format(R"("{}":{})", to_string(task), errors));
  }
  const auto& last = stats.last_background_error;
  return fmt::format(
      R"(,"background_errors":{{{}}},"last_background_error":{})", fmt::join(counts, ","),
      last ? fmt::format(R"({{"time":"{}","task":"{}","message":{}}})", to_string(last->time),
                         to_string(last->task), program::json_string(last->message))
           : "null");
}

std::string stats_json(const Stats& stats, std::optional<std::uint64_t> last_index, bool replica) {
  const auto& oldest = stats.oldest_snapshot;
  std::string json = fmt::format(
      R"({{"revision":{},"floor":{},"last_index":{},"folded_revision":{},"unfolded_bytes":{},)"
      R"("log_bytes":{},"log_segments":{},"tables_file_bytes":{},"open_snapshots":{},)"
      R"("oldest_snapshot":{},"replica":{},"tables":[)",
      stats.revision, stats.floor, last_index ? std::to_string(*last_index) : "null",
      stats.folded_revision, stats.unfolded_bytes, stats.log_bytes, stats.log_segments,
      stats.tables_file_bytes, stats.open_snapshots,
      oldest ? fmt::format(R"({{"pid":{},"steps_behind":{}}})", oldest->pid, oldest->steps_behind)
             : "null",
      replica);
  for (const Stats::Table& table : stats.tables) {
    json += json.back() == '[' ? R"({"name":)" : R"(,{"name":)";
    append_json_string(json, table.name);
    json += fmt::format(R"(,"rows":{},"row_bytes":{}}})", table.rows, table.row_bytes);
  }
  return json + "]" + retention_json(stats) + errors_json(stats) +
         stretches_json(stats.clock_stretches) + "}";
}

void print_for_people(Output& output, const Stats& stats, std::optional<std::uint64_t> last_index,
                      bool replica) {
  TextTable summary(output, {{.style = Style::cyan}, {}});
  if (replica) summary.add({"role", "read-only replica"});
  summary.add({"revision", std::to_string(stats.revision)});
  summary.add({"floor", std::to_string(stats.floor)});
  if (const auto& trim = stats.last_trim) {
    summary.add(
        {"last trim", to_string(trim->time) + (trim->actor.empty() ? "" : " by " + trim->actor)});
  }
  if (const auto& consumer = stats.held_back_by) {
    const Revision revision = consumer->position.revision;
    summary.add({"held back by", fmt::format("{}, at revision {}, {} behind", consumer->name,
                                             revision, stats.revision - revision)});
  }
  if (last_index) summary.add({"last index", std::to_string(*last_index)});
  summary.add({"log", program::size_text(stats.log_bytes) + " in " +
                          program::counted(stats.log_segments, "segment")});
  summary.add({"tables' file", program::size_text(stats.tables_file_bytes)});
  summary.add({"folded", fmt::format("to revision {}, with {} of log to go", stats.folded_revision,
                                     program::size_text(stats.unfolded_bytes))});
  summary.add({"open snapshots", std::to_string(stats.open_snapshots)});
  if (const auto& oldest = stats.oldest_snapshot) {
    summary.add(
        {"oldest snapshot", fmt::format("in process {}, {} behind", oldest->pid,
                                        program::counted(oldest->steps_behind, "fold step"))});
  }
  for (const auto& [task, errors] : stats.background_errors) {
    if (errors == 0) continue;
    summary.add({fmt::format("{} errors", to_string(task)), std::to_string(errors)});
  }
  if (const auto& last = stats.last_background_error) {
    summary.add({"last error", to_string(last->time) + " " + last->message});
  }
  for (const ClockStretch& stretch : stats.clock_stretches) {
    summary.add({"clock stretch", stretch_text(stretch)});
  }
  summary.flush();
  output.line("");

  TextTable tables(output, {{.title = "table", .style = Style::cyan},
                            {.title = "rows", .right_aligned = true},
                            {.title = "size", .right_aligned = true}});
  for (const Stats::Table& table : stats.tables) {
    tables.add({table.name, std::to_string(table.rows), program::size_text(table.row_bytes)});
  }
  tables.flush();
}

void print_stats(const Arguments& arguments, Output& output) {
  const Database database = open_to_read(arguments);
  const Stats stats = database.stats();
  const bool replica = is_replica(database);
  if (output.for_people()) return print_for_people(output, stats, database.last_index(), replica);
  output.line(stats_json(stats, database.last_index(), replica));
}

}  // namespace

Command stats_command() {
  return {.name = "stats",
          .summary = "Print sizes, row counts and backlogs",
          .details = "It counts the rows, so it takes time in proportion to them.",
          .parameters = {database_operand},
          .examples = {"wakedb stats state"},
          .run = print_stats};
}

}  // namespace wakedb::cli
