#pragma once

#include <string>
#include <string_view>

/// Base64 with the standard alphabet of RFC 4648.
namespace wakedb::detail {

void append_base64(std::string& out, std::string_view bytes);

/// Replaces `bytes`, or returns false if `text` is not base64. Its padding may be left out.
bool decode_base64(std::string_view text, std::string& bytes);

}  // namespace wakedb::detail
