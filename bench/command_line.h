#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "settings.h"

namespace wakedb::bench {

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct ReportSettings {
  std::size_t repetitions = 5;
  std::string chart_path = "wakedb-bench.svg";
};

struct CommandLine {
  Settings settings;
  /// Empty unless a report was asked for.
  std::optional<ReportSettings> report;
  /// The arguments left for Google Benchmark.
  std::vector<std::string> rest;
};

/// Empty if help was asked for, and has been printed. Throws UsageError.
std::optional<CommandLine> parse_command_line(int argc, char** argv);

}  // namespace wakedb::bench
