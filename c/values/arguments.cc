#include "values/arguments.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "handles/errors.h"

namespace wakedb::c {

void copy_sized(void* ours, std::size_t our_size, const void* given, std::size_t least_size) {
  constexpr std::size_t most_size = 4096;
  std::size_t size = 0;
  std::memcpy(&size, given, sizeof size);
  if (size < least_size || size > most_size) {
    refuse_argument("the options' size", "must be set to the sizeof their struct");
  }
  std::memcpy(ours, given, std::min(size, our_size));
  const std::string_view all(static_cast<const char*>(given), size);
  if (all.find_first_not_of('\0', our_size) != std::string_view::npos) {
    refuse_argument("an option", "is set that only a later release of wakedb has");
  }
}

std::string_view view_of(const void* data, std::size_t size, std::string_view name) {
  if (size == 0) return "";
  return {static_cast<const char*>(required(data, name)), size};
}

std::vector<std::string> strings_of(wakedb_names names) {
  std::vector<std::string> strings;
  for (; names != nullptr && *names != nullptr; ++names) strings.emplace_back(*names);
  return strings;
}

std::vector<TopicFilter> topics_of(wakedb_names topics) {
  std::vector<TopicFilter> filters;
  for (const std::string& topic : strings_of(topics)) filters.push_back(TopicFilter::parse(topic));
  return filters;
}

Value value_of(const wakedb_value& value) {
  switch (value.kind) {
    case WAKEDB_ABSENT:
      return {};
    case WAKEDB_BOOL:
      return value.integer != 0;
    case WAKEDB_INT:
      return value.integer;
    case WAKEDB_UINT:
      return static_cast<std::uint64_t>(value.integer);
    case WAKEDB_REAL:
      return value.real;
    case WAKEDB_TEXT:
      return view_of(value.text.data, value.text.size, "a value's text");
    default:
      refuse_argument("a value's kind", "is unknown");
  }
}

std::vector<Value> values_of(const wakedb_value* values, std::size_t count, std::string_view name) {
  std::vector<Value> converted;
  if (count == 0) return converted;
  converted.reserve(count);
  for (const wakedb_value& value : std::span(required(values, name), count)) {
    converted.push_back(value_of(value));
  }
  return converted;
}

std::optional<RevisionOrTime> point_of(const wakedb_point& point) {
  if (point.kind == WAKEDB_AT_REVISION) return point.revision;
  if (point.kind == WAKEDB_AT_TIME) return Time(Time::duration(point.time_us));
  if (point.kind != WAKEDB_AT_DEFAULT) refuse_argument("a point's kind", "is unknown");
  if (point.revision != 0 || point.time_us != 0) refuse_argument("a point's kind", "is not set");
  return std::nullopt;
}

}  // namespace wakedb::c
