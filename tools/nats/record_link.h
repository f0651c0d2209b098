#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wakedb::nats {

// How a record hangs in the chain, as docs/format.md fixes it. These take any bytes at all.

/// Its Position::chain.
std::uint64_t link_of(std::string_view record);
/// That of the record which it was made to follow. Empty if the bytes are no record.
std::optional<std::uint64_t> previous_link_of(const std::string& record);

}  // namespace wakedb::nats
