#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wakedb::program {

/// A mistake on the command line. The program exits with 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What the user gave for each of a command's parameters, by Parameter::name. Asking for a name
/// that the command does not declare is a bug, and throws std::logic_error.
class Arguments {
 public:
  using Values = std::map<std::string, std::vector<std::string>, std::less<>>;

  explicit Arguments(Values values) : values_(std::move(values)) {}

  bool has(std::string_view name) const { return !all(name).empty(); }
  /// The value of a parameter that is required, or that has() found.
  const std::string& text(std::string_view name) const { return all(name).at(0); }
  const std::vector<std::string>& all(std::string_view name) const;
  /// Empty if it was not given. Throws UsageError if it is not a whole number.
  std::optional<std::uint64_t> number(std::string_view name) const;
  /// Empty if it was not given. Throws UsageError unless parse_duration() takes it.
  std::optional<std::chrono::milliseconds> duration(std::string_view name) const;

 private:
  Values values_;
};

/// Empty unless all of `text` is decimal digits, and they fit.
std::optional<std::uint64_t> parse_whole_number(std::string_view text);

/// The value of an option or setting that is a timeout or a period. Throws UsageError, which names
/// it, unless it is from 1ms to 1d.
std::chrono::milliseconds period_of(std::string_view name, std::string_view text);

}  // namespace wakedb::program
