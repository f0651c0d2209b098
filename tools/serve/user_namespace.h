#pragma once

#include <sys/types.h>

namespace wakedb::serve {

/// Whether an id that the kernel gave stands for one user or group. In a user namespace, as in a
/// rootless container, all those that have no id there are shown as one and the same, usually
/// 65534. See user_namespaces(7).
bool is_certain_user(uid_t user);
bool is_certain_group(gid_t group);

}  // namespace wakedb::serve
