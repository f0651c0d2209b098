#include "command_line.h"

#include <benchmark/benchmark.h>
#include <wakedb/version.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "item.h"

namespace wakedb::bench {
namespace {

// glance_at() reads eight bytes of payload.
constexpr std::size_t min_row_bytes = item_fixed_bytes + 8;
constexpr std::size_t max_row_bytes = std::size_t{64} << 10;
constexpr std::size_t max_threads = 1000;
constexpr std::size_t max_repetitions = 1000;
// The model's offsets into their text have 32 bits.
constexpr std::size_t max_heartbeat_rows = 4'000'000;
constexpr std::size_t max_count = 1'000'000'000;

CLI::Option* add_number(CLI::App& app, const std::string& name, std::size_t& number,
                        std::size_t min, std::size_t max, const std::string& description) {
  return app.add_option(name, number, description)->check(CLI::Range(min, max));
}

}  // namespace

std::optional<CommandLine> parse_command_line(int argc, char** argv) {
  Settings settings;
  ReportSettings report;
  std::string distribution = "uniform";

  CLI::App app("Compares wakedb with other embedded databases.", "wakedb-bench");
  app.allow_extras();
  app.option_defaults()->always_capture_default();
  add_number(app, "--rows", settings.rows, largest_transaction, max_count, "Rows in the table");
  add_number(app, "--row-size", settings.row_bytes, min_row_bytes, max_row_bytes,
             "Bytes in a row, with its key");
  add_number(app, "--changes", settings.changes, 1, max_count, "Changes in a run that writes");
  add_number(app, "--gets", settings.gets, 1, max_count, "Gets in a run that reads");
  add_number(app, "--threads", settings.threads, 1, max_threads, "Writers in write_threads_N");
  add_number(app, "--log-size", settings.log_mebibytes, 1, max_count,
             "MiB in the longer log, for history, verify and restore");
  add_number(app, "--heartbeat-rows", settings.heartbeat_rows, largest_transaction,
             max_heartbeat_rows, "Rows in the table that takes heartbeats");
  add_number(app, "--heartbeats", settings.heartbeats, 1, max_count, "Changes to that table");
  app.add_flag("--skip-sizes", settings.skips_sizes, "Do not compress and size what a run wrote");
  app.add_option("--distribution", distribution, "How rows are chosen")
      ->check(CLI::IsMember({"uniform", "zipfian"}));
  app.add_option("--directory", settings.directory, "A directory on the disk to measure")
      ->check(CLI::ExistingDirectory);
  CLI::Option* wants_report =
      app.add_flag("--report")->description("Compare the engines in tables and a chart");
  add_number(app, "--repetitions", report.repetitions, 1, max_repetitions,
             "Runs of each benchmark in a report")
      ->needs(wants_report);
  app.add_option("--chart", report.chart_path, "The SVG file that a report writes")
      ->needs(wants_report);
  app.set_version_flag("--version", "wakedb-bench " WAKEDB_VERSION, "Print the version");
  app.footer(
      "Examples:\n"
      "  wakedb-bench --report --directory /var/tmp\n"
      "  wakedb-bench --benchmark_filter='^(write_durable_100|get)/' --directory /var/tmp\n\n"
      "Google Benchmark's flags also apply, but a report takes only --benchmark_filter:");

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help() << std::flush;
    benchmark::PrintDefaultHelp();
    return std::nullopt;
  } catch (const CLI::CallForVersion&) {
    std::cout << app.version() << '\n';
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  for (const std::string& flag : app.remaining()) {
    if (*wants_report && !flag.starts_with("--benchmark_filter")) {
      throw UsageError("a report does not take " + flag);
    }
  }
  if (distribution == "zipfian") settings.distribution = Distribution::zipfian;
  return CommandLine{settings, *wants_report ? std::optional(report) : std::nullopt,
                     app.remaining()};
}

}  // namespace wakedb::bench
