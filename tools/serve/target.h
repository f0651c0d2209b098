#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wakedb::serve {

/// A request's path and query, decoded. The path is split before it is decoded, so that a
/// consumer's name may hold a slash.
struct Target {
  /// Throws UsageError at a bad percent escape.
  explicit Target(std::string_view text);

  /// What stands between the slashes. For "/" that is one empty segment.
  std::vector<std::string> segments;
  std::vector<std::pair<std::string, std::string>> parameters;
};

}  // namespace wakedb::serve
