#pragma once

#include <wakedb/row.h>

#include <set>
#include <string_view>

namespace wakedb::cli {

using FieldSet = std::set<const FieldDef*>;

/// The fields that `hide` leaves out and that a JSON object of this type names, at any depth and
/// even as `null`.
FieldSet hidden_fields_named(const ObjectDef& type, std::string_view object, Hide hide);

/// Those that hold something, in an object that was printed from a stored row.
FieldSet hidden_fields_held(const ObjectDef& type, std::string_view object, Hide hide);

/// Whether a secret that `before` holds is cleared in `after`. Giving it another value does not
/// count, except in an element of a vector, where that cannot be told from removing the element.
bool loses_secrets(const Row& before, const Row& after);

/// For reading a nested table as if it were a row.
TableDef keyless_table(const ObjectDef& type);

}  // namespace wakedb::cli
