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

struct CommandLine {
  Settings settings;
  /// The arguments left for Google Benchmark.
  std::vector<std::string> rest;
};

/// Empty if help was asked for, and has been printed. Throws UsageError.
std::optional<CommandLine> parse_command_line(int argc, char** argv);

}  // namespace wakedb::bench
