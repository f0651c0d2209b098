#pragma once

#include "serve/address.h"

namespace wakedb::serve {

/// Returns a socket that listens at `address`, which the caller must close. A port of 0 is replaced
/// by the one that was taken. Throws Error.
int listen_at(Address& address);

}  // namespace wakedb::serve
