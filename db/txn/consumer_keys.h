#pragma once

#include <wakedb/log.h>

#include <string>
#include <string_view>

#include "store/keys.h"

// Where the store keeps the bookkeeping of named consumers. Each function throws
// ErrorCode::invalid_argument or limit_exceeded for a name that is not allowed.
namespace wakedb::detail {

void check_consumer_name(std::string_view consumer);

std::string position_key(std::string_view consumer);
std::string note_key(std::string_view consumer, std::string_view key);
KeyRange note_range(std::string_view consumer, std::string_view prefix);

/// The name in the key of a position, and the note's own key in that of a note.
std::string consumer_in(std::string_view stored);
std::string note_in(std::string_view stored);

Position position_in(const Entry& entry);

}  // namespace wakedb::detail
