#pragma once

#include <wakedb/database.h>

#include <optional>
#include <string>
#include <string_view>

#include "program/arguments.h"

// Positions as clients see them. Unlike a bare revision, one cannot be taken for a place in another
// history, such as that of a restored backup which has had other commits since.
namespace wakedb::serve {

/// A JSON string of the revision, a colon, and the chain in 16 hexadecimal digits.
std::string position_json(Position position);

/// Empty unless `text` has that form.
std::optional<Position> parse_position(std::string_view text);

/// Throws ErrorCode::other_history if the log shows that this database never was at the position.
/// Of one that is trimmed or has expired, it cannot tell.
void check_history(const Database& database, Position position);

/// The parameter "after" if it is a position, which is then checked.
std::optional<Position> position_after(const Database& database, const program::Arguments& query);

/// The revision that "after" gives in any of its forms. By default it is the floor.
Revision after_parameter(const Database& database, const program::Arguments& query);

}  // namespace wakedb::serve
