#pragma once

#include <wakedb/json.h>

#include <optional>
#include <string>
#include <vector>

namespace wakedb::inspect {

/// What stands in the place of a hidden value.
inline constexpr const char* hidden_value = "(secret)";

/// One value in which two images of a row differ.
struct FieldChange {
  /// `Resources.Cpu[2].Shares`, or `Meta["a.b"]` for a member that is no identifier. An element
  /// goes by its new position, unless it was removed. It may hold any text.
  std::string path;
  /// As JSON, or `hidden_value`. Empty on a side that has no such value, and on both if the value
  /// is only stored in another way.
  std::string before;
  std::string after;
  /// It is an object in a `json` field, whose members only changed places.
  bool reordered = false;
};

/// What differs between two images of one table, down into tables, structs, unions, vectors and
/// `json` fields. Either may be missing. A value that only one side has is given whole if it is
/// short, and otherwise part by part. Unless `hide` is Hide::nothing, no secret's value is in the
/// result.
std::vector<FieldChange> diff_fields(const std::optional<Row>& before,
                                     const std::optional<Row>& after, Hide hide,
                                     detail::Times times = detail::Times::as_text);

}  // namespace wakedb::inspect
