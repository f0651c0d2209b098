#pragma once

#include <optional>
#include <vector>

#include "row/row_layout.h"

namespace wakedb::detail {

/// What a field that is `copied_from` another reads as, wherever the row stores that: its one
/// value, or each of its elements. Empty if it is absent.
std::optional<std::vector<Value>> copied_values(const ObjectView& view, const FieldDef& field);

}  // namespace wakedb::detail
