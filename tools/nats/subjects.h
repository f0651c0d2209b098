#pragma once

#include <wakedb/event.h>

#include <cstddef>
#include <string>
#include <string_view>

namespace wakedb::nats {

/// Three such tokens and a prefix fit in the 4 KiB line that a server takes by default.
inline constexpr std::size_t longest_token_bytes = 512;

/// Any bytes as one token of a subject. Letters, digits and `-_/:@` stay, and other bytes become
/// `%XX`. The empty value is `%`. One that would be too long is `%%` and its SHA-256.
void append_token(std::string& subject, std::string_view value);

/// PREFIX.event.TOPIC.NAMESPACE.KEY
std::string event_subject(std::string_view prefix, const Event& event);
/// PREFIX.record
std::string record_subject(std::string_view prefix);

}  // namespace wakedb::nats
