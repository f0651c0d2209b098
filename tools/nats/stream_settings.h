#pragma once

#include <string_view>

namespace wakedb::nats {

enum class Content { events, records };

/// Takes the server's answer to STREAM.INFO. Throws ErrorCode::conflict, naming the setting, if the
/// stream cannot carry `content` whole and in order, and Outage if the answer has no settings.
void check_settings(std::string_view stream, std::string_view answer, Content content);

}  // namespace wakedb::nats
