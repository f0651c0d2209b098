#pragma once

#include <wakedb/log.h>
#include <wakedb/row.h>
#include <wakedb/subscription.h>
#include <wakedb/wakedb_c.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// From what C passes to what C++ takes. Each throws ErrorCode::invalid_argument for nonsense.
namespace wakedb::c {

void copy_sized(void* ours, std::size_t our_size, const void* given, std::size_t least_size);

/// A copy of an options struct from any release, with zeros for what that one lacks. `last` is the
/// member with which the struct ended in the first release, and must stay so when it grows.
template <typename Struct, typename Member>
Struct sized(const Struct* given, Member Struct::* last) {
  Struct ours{};
  const auto* end = reinterpret_cast<const std::byte*>(&(ours.*last) + 1);
  const auto least = static_cast<std::size_t>(end - reinterpret_cast<const std::byte*>(&ours));
  if (given != nullptr) copy_sized(&ours, sizeof ours, given, least);
  return ours;
}

/// Leaves the default where C has zero.
template <typename Option, typename Given>
void set_unless_zero(Option& option, Given given) {
  if (given != Given()) option = given;
}

inline std::string_view text_or_empty(const char* text) { return text != nullptr ? text : ""; }
std::string_view view_of(const void* data, std::size_t size, std::string_view name);
std::vector<std::string> strings_of(wakedb_names names);
std::vector<TopicFilter> topics_of(wakedb_names topics);

/// These view the text of their arguments.
Value value_of(const wakedb_value& value);
std::vector<Value> values_of(const wakedb_value* values, std::size_t count, std::string_view name);

/// Empty for WAKEDB_AT_DEFAULT.
std::optional<RevisionOrTime> point_of(const wakedb_point& point);

}  // namespace wakedb::c
