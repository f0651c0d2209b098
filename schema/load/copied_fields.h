#pragma once

#include <wakedb/schema.h>

#include <string>

namespace wakedb::loading {

/// Whether the type of `field` holds every value of that of `old`.
bool can_be_copied(const FieldDef& old, const FieldDef& field);

/// Why `field`, of `object`, may not be `copied_from` the field that it names, and what to do
/// instead. Empty if it may. Stored schemas are held to this, so it may only ever be loosened.
///
/// Nothing is rewritten when such a field is added: a row that lacks it shows the value of the old
/// one, converted. So the conversion must lose nothing, and a row that has neither field must read
/// the same as either.
std::string mistake_in_copy(const ObjectDef& object, const FieldDef& field);

}  // namespace wakedb::loading
