#pragma once

#include <wakedb/snapshot.h>

#include <string>
#include <string_view>

#include "store/store_view.h"

// Where the store keeps the bookkeeping of named consumers. Each function throws
// ErrorCode::invalid_argument or limit_exceeded for a name that is not allowed.
namespace wakedb::detail {

void check_consumer_name(std::string_view consumer);

std::string position_key(std::string_view consumer);
std::string shared_key(std::string_view consumer);
std::string note_key(std::string_view consumer, std::string_view key);
KeyRange note_range(std::string_view consumer, std::string_view prefix);

/// The consumer's name, within the key of its position or of a note.
/// Whether a note is a reconciler's record of one key, which may name a row and quote it.
bool is_key_record(std::string_view note);
/// The same, for any key of the store.
bool is_key_record_entry(std::string_view key);

std::string consumer_in(std::string_view stored);
/// The note's own key, within its key in the store.
std::string note_in(std::string_view stored);

std::vector<ConsumerPosition> consumers_in(StoreView view);

}  // namespace wakedb::detail
