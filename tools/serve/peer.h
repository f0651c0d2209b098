#pragma once

#include <sys/types.h>

#include <optional>

namespace wakedb::serve {

/// The user who made the other end of a TCP connection. Empty unless the kernel can say so for
/// certain: that end must be on this machine and still open, and its user must have an id in this
/// process's user namespace.
std::optional<uid_t> peer_user(int socket);

}  // namespace wakedb::serve
