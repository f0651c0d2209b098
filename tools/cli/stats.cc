#include <fmt/format.h>
#include <fmt/ranges.h>
#include <wakedb/json.h>
#include <wakedb/replica.h>

#include <map>

#include "clock_stretches.h"
#include "history_gaps.h"
#include "parameters.h"
#include "program/json_string.h"
#include "program/quantities.h"
#include "text_table.h"

namespace wakedb::cli {
namespace {

/// Of a table that keeps a short history, or has lost changes because it once did.
struct ShortHistory {
  std::optional<std::chrono::seconds> age;
  Revision floor = 0;
};

struct StatsReport {
  Stats stats;
  std::optional<std::uint64_t> last_index;
  bool replica = false;
  /// By the table's name.
  std::map<std::string, ShortHistory> short_histories = {};
};

StatsReport gather_stats(const Database& database) {
  StatsReport report{database.stats(), database.last_index(), is_replica(database)};
  const Snapshot now = database.snapshot();
  const Schema schema = now.schema();
  for (const TableDef& table : schema.tables()) {
    if (!table.history && !expired_through(now, table)) continue;
    report.short_histories[table.name] = {table.history, now.floor(table)};
  }
  return report;
}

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

std::string stats_json(const StatsReport& report) {
  const auto& [stats, last_index, replica, short_histories] = report;
  const auto& oldest = stats.oldest_snapshot;
  std::string json = fmt::format(
      R"({{"revision":{},"floor":{},"last_index":{},"folded_revision":{},"unfolded_bytes":{},)"
      R"("log_bytes":{},"log_segments":{},"packs":{},"packed_bytes":{},)"
      R"("unfinished_erasure":{},"tables_file_bytes":{},"open_snapshots":{},)"
      R"("oldest_snapshot":{},"replica":{},"tables":[)",
      stats.revision, stats.floor, last_index ? std::to_string(*last_index) : "null",
      stats.folded_revision, stats.unfolded_bytes, stats.log_bytes, stats.log_segments, stats.packs,
      stats.packed_bytes,
      stats.unfinished_erasure ? std::to_string(*stats.unfinished_erasure) : "null",
      stats.tables_file_bytes, stats.open_snapshots,
      oldest ? fmt::format(R"({{"pid":{},"steps_behind":{}}})", oldest->pid, oldest->steps_behind)
             : "null",
      replica);
  for (const Stats::Table& table : stats.tables) {
    json += json.back() == '[' ? R"({"name":)" : R"(,{"name":)";
    append_json_string(json, table.name);
    json += fmt::format(R"(,"rows":{},"row_bytes":{})", table.rows, table.row_bytes);
    if (const auto found = short_histories.find(table.name); found != short_histories.end()) {
      const auto& [age, floor] = found->second;
      json += fmt::format(R"(,"history_seconds":{},"floor":{})",
                          age ? std::to_string(age->count()) : "null", floor);
    }
    json += '}';
  }
  return json + "]" + retention_json(stats) + errors_json(stats) +
         stretches_json(stats.clock_stretches) + "}";
}

void print_summary(Output& output, const StatsReport& report) {
  const auto& [stats, last_index, replica, short_histories] = report;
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
  if (last_index) summary.add({"caller's index", std::to_string(*last_index)});
  summary.add({"log", program::size_text(stats.log_bytes) + " in " +
                          program::counted(stats.log_segments, "file")});
  if (stats.packs > 0) {
    summary.add({"of it packed", program::size_text(stats.packed_bytes) + " in " +
                                     program::counted(stats.packs, "pack")});
  }
  if (const auto erasure = stats.unfinished_erasure) {
    summary.add({"unfinished erasure", unfinished_erasure_text(*erasure)});
  }
  summary.add({"tables' file", program::size_text(stats.tables_file_bytes)});
  summary.add({"folded", fmt::format("to revision {}, with {} of log to go", stats.folded_revision,
                                     program::size_text(stats.unfolded_bytes))});
  summary.add({"open snapshots", std::to_string(stats.open_snapshots)});
  if (const auto& oldest = stats.oldest_snapshot) {
    summary.add(
        {"oldest snapshot", fmt::format("in process {}, {} to the tables' file behind", oldest->pid,
                                        program::counted(oldest->steps_behind, "write"))});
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
}

void print_table_sizes(Output& output, const StatsReport& report) {
  std::vector<TextTable::Column> columns{{.title = "table", .style = Style::cyan},
                                         {.title = "rows", .right_aligned = true},
                                         {.title = "size", .right_aligned = true}};
  if (!report.short_histories.empty()) {
    columns.push_back({.title = "history"});
    columns.push_back({.title = "floor", .right_aligned = true});
  }
  TextTable tables(output, columns);
  for (const Stats::Table& table : report.stats.tables) {
    std::vector<std::string> cells{table.name, std::to_string(table.rows),
                                   program::size_text(table.row_bytes)};
    if (!report.short_histories.empty()) {
      const auto found = report.short_histories.find(table.name);
      const auto [age, floor] = found != report.short_histories.end()
                                    ? found->second
                                    : ShortHistory{std::nullopt, report.stats.floor};
      cells.push_back(age ? program::duration_text(*age) : "all");
      cells.push_back(std::to_string(floor));
    }
    tables.add(std::move(cells));
  }
  tables.flush();
}

void print_stats(const Arguments& arguments, Output& output) {
  const StatsReport report = gather_stats(open_to_read(arguments));
  if (!output.for_people()) return output.line(stats_json(report));
  print_summary(output, report);
  output.line("");
  print_table_sizes(output, report);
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
