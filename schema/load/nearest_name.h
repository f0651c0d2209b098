#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb {

/// The end of a message about an unknown name: `; the nearest is "owner"`, or nothing if there are
/// no names. The nearest takes the fewest edits to reach from `wanted`, ignoring case.
std::string nearest_name_hint(std::string_view wanted, std::span<const std::string_view> names);

/// The same for a range of definitions, each with a `name`.
template <typename Definitions>
  requires requires(const Definitions& definitions) { definitions.begin()->name; }
std::string nearest_name_hint(std::string_view wanted, const Definitions& definitions) {
  std::vector<std::string_view> names;
  names.reserve(definitions.size());
  for (const auto& definition : definitions) names.emplace_back(definition.name);
  return nearest_name_hint(wanted, names);
}

/// A user's text in double quotes, for a message: control characters are escaped, and long text is
/// cut short.
std::string quoted_name(std::string_view name);

}  // namespace wakedb
